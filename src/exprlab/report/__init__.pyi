from .display import figures as figures
from .display import notebook_html as notebook_html
from .methods import methods_of as methods_of
from .record import verify as verify
from .writer import write as write
