"""The figures of distances and interactions, with the controls that each one takes."""

from typing import Any

from magicgui.widgets import CheckBox
from qtpy.QtCore import Signal

from napari_cn.analysis.proximity.distances import Distances
from napari_cn.analysis.proximity.pairs import ARROW, PairResult
from napari_cn.analysis.result import Result
from napari_cn.plots.groups import dot_at
from napari_cn.plots.proximity import names_at
from napari_cn.widgets.parts.controls import Chooser, column, tip
from napari_cn.widgets.parts.panel import ResultPanel


class ProximityPanel(ResultPanel):
    picked = Signal(str, str)
    """A square was clicked: its from and to types."""
    opened = Signal(list, tuple)
    """A dot, or a square of the cluster map, was clicked: its images and its pair."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer, "Proximity results")
        self._titles: dict[str, str] = {}
        """What the figure on show calls each type."""
        self.subject = Chooser(tooltip="All images together, one group or one image.")
        self.measure = Chooser(tooltip="What to show of the distances.")
        self.pair = Chooser(tooltip="The pair of types to compare between groups.")
        self.cluster = CheckBox(
            text="Cluster", tooltip=tip("Put types that behave alike side by side.")
        )
        self.sign = CheckBox(
            text="Sign only", tooltip=tip("One red and one blue, whatever the effect.")
        )
        # Beside the figure, since a row of them would be wider than a laptop allows.
        tools = (self.subject, self.measure, self.pair, self.cluster, self.sign)
        self._side = column(*tools)
        self._side.native.layout().addStretch()
        self.splitter.addWidget(self._side.native)
        self.splitter.setSizes([1000, 200])
        for tool in tools:
            tool.changed.connect(self.redraw)
        self.chooser.native.setMinimumContentsLength(20)
        self.view.setToolTip(
            tip(
                "Click a square to pick out its two types in the tissue, or a dot to "
                "open that patient's tissue."
            )
        )
        self.view.clicked.connect(self._on_click)
        self.offer_tables({"A row per image and pair…": "table"})

    def state(self, result: PairResult) -> object:
        sheet = result.source.images[["patient", "group"]].to_csv()
        return result.run.id, result.titles, sheet

    def set_result(self, result: Result) -> None:
        assert isinstance(result, PairResult)
        several = len(result.images) > 1
        subjects = [
            ("All images", ""),
            *((f"Group {name}", f"group:{name}") for name in result.groups if several),
            *((name, f"image:{name}") for name in result.images if several),
        ]
        self.subject.offer(subjects, self.subject.value)
        measures = result.measures if isinstance(result, Distances) else {}
        self.measure.offer([(v, k) for k, v in measures.items()], self.measure.value)
        pairs = [(title, i) for i, title in enumerate(result.pair_titles.values())]
        self.pair.offer([("Smallest p", -1), *pairs], self.pair.value)
        super().set_result(result)

    def options(self) -> dict[str, Any]:
        name, options = self.chooser.value, {}
        if name == "heatmap" and self.subject.value:
            kind, _, subject = self.subject.value.partition(":")
            options[kind] = subject
        if name == "comparison":
            chosen = self.pair.value
            options["pair"] = self.result.pairs[chosen] if chosen >= 0 else None
            options["rows"] = 1
        if isinstance(self.result, Distances):
            options["measure"] = self.measure.value
        elif name != "comparison":
            options["sign"] = self.sign.value
            if name != "images":
                options["cluster"] = self.cluster.value
        return options

    def redraw(self) -> None:
        if self.result is not None:
            self._titles = self.result.titles
            name, options = self.chooser.value, self.options()
            several = len(self.subject.choices) > 1
            self.subject.native.setVisible(name == "heatmap" and several)
            for tool in ("pair", "measure", "cluster", "sign"):
                getattr(self, tool).native.setVisible(tool in options)
        super().redraw()

    def _on_click(self, event: Any) -> None:
        if self.chooser.value == "comparison":
            if dot := dot_at(event):
                pair = next(
                    p for p in self.result.pairs if ARROW.join(p) == dot.feature
                )
                self.opened.emit(self.result.images_of(dot.group, dot.sample), pair)
        elif names := names_at(event):
            if self.chooser.value == "images":
                self.opened.emit([names[1]], self._types(names[0]))
            else:
                self.picked.emit(*self._types(names))

    def _types(self, titles: tuple[str, ...]) -> tuple[str, ...]:
        by_title = {title: label for label, title in self._titles.items()}
        return tuple(by_title[title] for title in titles)
