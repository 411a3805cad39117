from .accuracy import evaluate as evaluate
from .model import GeneModel as GeneModel
from .reading import read_genes as read_genes
from .structure import Gene as Gene
from .training import train as train
from .writing import gene_table as gene_table
from .writing import write_gff as write_gff
from .writing import write_proteins as write_proteins
