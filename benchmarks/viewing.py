"""Overlays and docks in a real viewer. It needs a display: use xvfb-run."""

from collections.abc import Callable

from harness import compare, main, measure
from projects import study
from tissues import slide


def recolor(ours: bool) -> Callable[[], object]:
    """Color a million shown cells by their CN."""
    import napari

    import napari_cn as cn

    cells = cn.Cells(slide(1_000_000, 12), unit="um")
    result = cn.find_neighborhoods(cells, multi_seed=False)
    layer = cn.add_cells(napari.Viewer(show=False), cells)
    if ours:
        return lambda: cn.color_by(layer, "CN")
    layer.face_color_cycle = list(result.model.colors)
    return lambda: setattr(layer, "face_color", "CN")


def overlay() -> None:
    compare(
        "Overlay on 1,000,000 cells", measure(recolor, True), measure(recolor, False), 4
    )


def docks() -> None:
    """How long the window stands still at a stretch, on a project of 2,000 images."""
    from driving import Window

    window = Window().open("Project").answer(folder=str(study(2000, 1000)))
    for what, act in {
        "Open the project": lambda: window.press("Open…"),
        "Next image": lambda: window.press("Next ›"),
        "Open a second dock": lambda: window.open("Cellular neighborhoods"),
        "Run": lambda: window.press("Run"),
    }.items():
        window.restart_clock()
        act()
        print(f"| {what} | {window.seconds:.2f} s | {window.pause:.2f} s |", flush=True)
    window.viewer.close()


if __name__ == "__main__":
    main(overlay=overlay, docks=docks)
