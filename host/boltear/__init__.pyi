from .errors import BoltearError as BoltearError
from .methods import TrainOptions as TrainOptions
from .model_file import Model as Model
from .model_file import load_model as load_model
from .workflow import classify as classify
from .workflow import evaluate as evaluate
from .workflow import train as train
