"""Whether the groups' differences persist under other settings."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtWidgets import QLineEdit

from napari_cn.analysis.result import Result
from napari_cn.analysis.trust.persistence import Persistence, check_persistence
from napari_cn.analysis.trust.settings import PersistenceSettings
from napari_cn.widgets.parts.analysis_dock import AnalysisDock
from napari_cn.widgets.trust.panel import CheckPanel


class PersistencePanel(CheckPanel):
    def __init__(self, dock: AnalysisDock) -> None:
        names = ["sizes", "counts"]
        super().__init__(dock, "Persistence", PersistenceSettings, names)
        self._comparison: dict[str, Any] = {}
        for edit in self.findChildren(QLineEdit):
            edit.setPlaceholderText("auto")
        dock.scope.changed.connect(self._on_scope)

    def open(self, **comparison: Any) -> None:
        """Check the comparison that `by_class` and the group settings describe."""
        self._comparison = comparison
        self.run()

    def check(self) -> Callable[..., Result]:
        return partial(check_persistence, **self._comparison, **self.form.values())

    def set_result(self, result: Result) -> None:
        assert isinstance(result, Persistence)
        self.remarks.say(" ".join(result.notes), warning=True)
        super().set_result(result)

    def _on_scope(self) -> None:
        source = self.dock.scope.source
        if self.result and (source is None or not self.result.is_about(source)):
            self.dismiss()
