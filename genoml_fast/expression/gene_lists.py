"""Lists of genes."""

from genoml_fast.expression.names import check_genes
from genoml_fast.io.files import FilePath, format_error, name_of, without_compression
from genoml_fast.io.rows import read_rows


def read_gene_lists(path: FilePath) -> dict[str, list[str]]:
    """A GMT file's sets by name; from any other file, one set of the first word of each line."""
    name = without_compression(path)
    rows = [(number, fields) for number, fields in read_rows(path) if not fields[0].startswith("#")]
    if not rows:
        raise format_error(path, "expected genes, but found none")
    sets: dict[str, list[str]] = {}
    if name.suffix.lower() != ".gmt":
        sets[name.stem] = [fields[0] for _, fields in rows if fields[0]]
    else:
        for number, (title, *cells) in rows:
            if title in sets or not any(cells[1:]):
                raise format_error(
                    path, "expected a new set's name, a description and genes", number
                )
            sets[title] = list(filter(None, cells[1:]))
    check_genes(name_of(path), sorted({gene for genes in sets.values() for gene in genes}))
    return sets


def read_listed_genes(path: FilePath) -> list[str]:
    """Of all the file's lists together."""
    return [gene for own in read_gene_lists(path).values() for gene in own]
