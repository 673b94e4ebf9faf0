from .display import figures as figures
from .display import notebook_html as notebook_html
from .display import plot_gene as plot_gene
from .methods import methods_of as methods_of
from .pictures import save_figures as save_figures
from .record import verify as verify
from .writer import write as write
