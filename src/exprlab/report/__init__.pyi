from .display import figures as figures
from .display import notebook_html as notebook_html
from .record import verify as verify
from .writer import write as write
