from .edges import edge_table as edge_table
from .edges import to_networkx as to_networkx
from .edges import write_network as write_network
from .inference import infer_network as infer_network
