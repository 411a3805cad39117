"""The table that renames, recolours and reorders states."""

from genoml_fast.errors import InputError
from genoml_fast.io.files import FilePath, format_error
from genoml_fast.io.rows import read_rows
from genoml_fast.segmentation.model import StateModel
from genoml_fast.segmentation.states import Colour, as_colour

_COLUMNS = ["state", "name", "color"]


def relabelled(model: StateModel, path: FilePath) -> StateModel:
    """By rows of a state, its name and its colour, in the new order.

    ChromHMM's rows of an old and a new number only reorder.
    """
    columns, order = _COLUMNS, list[int | str]()
    names, colors = dict[int | str, str](), dict[int | str, Colour]()
    for number, fields in read_rows(path):
        headings = [own.lower().lstrip("# ").replace("colour", "color") for own in fields]
        if not order and "state" in headings:
            columns = headings
            continue
        row = dict(zip(columns, fields, strict=False))
        state = row.get("state", "")
        if fields[0].startswith("#") and not state.isdecimal():
            continue
        if not order and state not in model.names and not state.isdecimal():
            continue  # a title
        try:
            order.append(key := model.index(state) + 1)
            if name := row.get("name"):
                names[key] = "_".join(name.split())
            if colour := row.get("color"):
                # Commas may have split red, green and blue.
                rest = fields[columns.index("color") :][:3]
                colors[key] = as_colour(",".join(rest) if colour.isdecimal() else colour)
        except InputError as error:
            raise format_error(path, str(error), number) from None
    if sorted(names.values()) == sorted(map(str, order)) and not colors:
        order, names = sorted(order, key=lambda state: int(names[state])), {}
    try:
        return model.relabel(order=order, names=names, colors=colors)
    except InputError as error:
        raise format_error(path, str(error)) from None
