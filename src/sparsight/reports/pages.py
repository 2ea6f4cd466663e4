"""What all pages are made with."""

import base64
import io
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
from PIL import Image

from sparsight.io.files import PathLike, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("sparsight.reports"), autoescape=True)


def write_page(path: PathLike, template: str, **values: Any) -> None:
    page = _TEMPLATES.get_template(template).render(values)
    with writing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def picture_address(rgb: np.ndarray) -> str:
    """A uint8 image as the address of an ``img``."""
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "jpeg", quality=85, subsampling=0)
    return _address("jpeg", buffer)


def figure_address(figure: "Figure") -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return _address("png", buffer)


def _address(kind: str, buffer: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
