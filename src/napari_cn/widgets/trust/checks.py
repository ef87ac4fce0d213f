"""The trust checks that docks offer."""

from typing import TYPE_CHECKING, Any

from magicgui.widgets import SpinBox

from napari_cn.widgets.parts.analysis_dock import AnalysisDock
from napari_cn.widgets.parts.form import set_value

if TYPE_CHECKING:
    from napari_cn.analysis.trust.result import Trust
    from napari_cn.widgets.trust.persistence import PersistencePanel
    from napari_cn.widgets.trust.sweep import SweepPanel


class Checks:
    """Runs the checks in a dock. Their panels, and matplotlib, load on first use."""

    def __init__(self, dock: AnalysisDock) -> None:
        self._dock = dock
        self.sweep_panel: SweepPanel | None = None
        self.persistence_panel: PersistencePanel | None = None

    def stability(self) -> None:
        from napari_cn.analysis.trust.check import check_trust

        self._dock.work(
            lambda source, runner: check_trust(source, workers=runner),
            self._report,
            replaces=False,
        )

    def sweep(self, n_cns: SpinBox) -> None:
        from napari_cn.widgets.trust.sweep import SweepPanel

        if self.sweep_panel is None:
            panel = self.sweep_panel = SweepPanel(self._dock)
            panel.picked.connect(lambda count: set_value(n_cns, count))
            n_cns.changed.connect(panel.mark)
            panel.mark(n_cns.value)
        self.sweep_panel.run()

    def persistence(self, by_class: bool, **comparison: Any) -> None:
        from napari_cn.widgets.trust.persistence import PersistencePanel

        self.persistence_panel = self.persistence_panel or PersistencePanel(self._dock)
        self.persistence_panel.open(by_class=by_class, **comparison)

    def close(self) -> None:
        for panel in (self.sweep_panel, self.persistence_panel):
            if panel is not None:
                panel.dismiss()

    def _report(self, trust: "Trust") -> None:
        flagged = trust.table["cautions"].astype(bool)
        self._dock.job.done(
            f"Checked: cautions on {flagged.sum()} of {len(flagged)} CNs."
        )
