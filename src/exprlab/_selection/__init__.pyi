from .classes import Slab as Slab
from .classify import select_classes as select_classes
from .linear import select_linear as select_linear
from .posterior import Draws as Draws
from .posterior import Posterior as Posterior
from .runs import Sampling as Sampling
