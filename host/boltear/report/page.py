"""Render a report as one HTML file, with its plots and sounds inside."""

import base64
import html
import io
import warnings
from pathlib import Path
from typing import Any

import jinja2

from boltear.outputs import REPORT, replacing
from boltear.report import Plot, Report, cell_text
from boltear.wav import wav_bytes

_PLOT_STYLE: Any = {
    "text.parse_math": False,  # labels are users' text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
}


def write_page(report: Report, path: Path) -> None:
    page = _render(report)
    with replacing(path, REPORT) as file:
        file.write(page)


def framed_page(report: Report) -> str:
    """The page for use inside another, such as a notebook. A frame keeps their styles apart."""
    return (
        f'<iframe title="{html.escape(report.title)}" srcdoc="{html.escape(_render(report).decode())}" '
        'style="width: 100%; height: 40rem; border: 0; resize: vertical"></iframe>'
    )


def _render(report: Report) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(
        cell=cell_text,
        kind=lambda part: type(part).__name__,
        png=lambda plot: _data_url("image/png", render_png(plot)),
        wav=lambda sound: _data_url("audio/wav", wav_bytes(sound.samples, sound.rate_hz)),
    )
    return templates.get_template("page.html").render(report=report).encode(errors="replace")


def render_png(plot: Plot, *, titled: bool = False) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    image = io.BytesIO()
    with matplotlib.rc_context(_PLOT_STYLE), warnings.catch_warnings():
        # The bundled font lacks some scripts. The page's own text and tables still show such labels.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=plot.size_in, layout="constrained")
        plot.draw(figure)
        if titled:
            figure.suptitle(plot.caption)
        figure.savefig(image, format="png", dpi=120, metadata={"Software": None})
    return image.getvalue()


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
