"""The Phenotype dock."""

from dataclasses import replace
from functools import partial
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QTabBar

from napari_cn.analysis.clustering.result import Clusters
from napari_cn.errors import InputError, counted
from napari_cn.viewer.overlay import overlay_changed
from napari_cn.widgets.parts.analysis_dock import AnalysisDock
from napari_cn.widgets.parts.controls import holding, listen, row
from napari_cn.widgets.parts.dock import open_dock
from napari_cn.widgets.parts.legend import Legend
from napari_cn.widgets.phenotype.cluster_pages import StagesPage, SubspacesPage
from napari_cn.widgets.phenotype.gates_page import GatesPage
from napari_cn.widgets.phenotype.page import Page

_NEXT, _COMPARE = "Cellular neighborhoods", "Compare groups"


class PhenotypeDock(AnalysisDock):
    """Three ways from markers to a type column, each on a tab. Run acts on the one in front."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.refit = QTimer(self.native, singleShot=True, interval=30)
        """Start it when other controls have come into view."""
        self.refit.timeout.connect(self.fit_width)
        self.gating = GatesPage(self)
        self.subspaces, self.stages = SubspacesPage(self), StagesPage(self)
        self.pages: list[Page] = [self.gating, self.subspaces, self.stages]
        self.tabs = QTabBar(drawBase=False)
        for page in self.pages:
            self.tabs.addTab(page.title)
            page.form["name"].changed.connect(self.job.guarded(self.show_state))
        self.legend = Legend()
        self.next_button = self.next_step(
            _NEXT, "Find the neighborhoods that these types form."
        )
        self.next_button.native.clicked.connect(lambda *_: self._hand_on(_NEXT))
        self.compare_button = self.next_step(
            _COMPARE, "Test this type between patients."
        )
        self.compare_button.native.clicked.connect(lambda *_: self._hand_on(_COMPARE))
        onward = row(self.show_button, self.next_button, self.compare_button)
        self.footer.extend([holding(self.legend), onward])
        self._opened: set[str] = set()
        self._add_reopen_menu()
        self._show_page()
        self.build([], holding(self.tabs), *(page.widget for page in self.pages))
        for page in self.pages:
            self.body.native.layout().setStretchFactor(page.widget.native, 100)
        self._show_page()
        self.tabs.currentChanged.connect(self._on_tab)
        events, shapes = (
            self.viewer.layers.events,
            self.gating.editor.region.list_layers,
        )
        self.follow(self.gating.follow_slider, self.viewer.dims.events.point)
        self.follow(shapes, events.inserted, events.removed, events.renamed)
        listen(self.native, overlay_changed, self.gating.yield_colors)

    @property
    def page(self) -> Page:
        return self.pages[self.tabs.currentIndex()]

    @property
    def run_key(self) -> str:
        return self.page.result_type.key(self.page.name)

    def settings(self) -> Any:
        return self.page.settings()

    def shell_command(self, settings: Any = None) -> str:
        command = super().shell_command(settings)
        if self.page is not self.gating:
            return command
        if (path := self.gating.save_tree()) is None:
            raise InputError(
                "The command reads the tree from a file, so that must be saved."
            )
        return super().shell_command(replace(self.gating.settings(), gates=str(path)))

    def show_result(self, result: Any) -> None:
        self._opened.add(result.analysis)
        self.show_panel()
        n = len(result.run.colors[result.name])
        saved = ", saved" if self.scope.on_project else ""
        groups = counted(n, "cluster" if isinstance(result, Clusters) else "phenotype")
        images = counted(len(result.run.inputs), "image")
        self.job.done(f"{result.name!r}: {groups} in {images}{saved}.")

    def make_panel(self) -> Any:
        from napari_cn.widgets.phenotype.results import PhenotypePanel

        panel = PhenotypePanel(self.viewer)
        panel.picked.connect(self.pick)
        panel.names.applied.connect(self.apply_names)
        return panel

    def show_panel(self) -> None:
        if (result := self.result) is not None:
            self.gating.draft.select(None)
            some = getattr(result.settings, "within", None)
            self.color(self._column, result.run.colors[self._column] if some else None)
            super().show_panel()

    def show_state(self) -> None:
        super().show_state()
        result = self.result
        lone = result is not None and len(result.run.colors[result.name]) == 1
        self.next_button.native.setHidden(lone)  # one type makes no neighborhoods
        self.compare_button.native.setHidden(not lone)

    def apply_names(self, names: dict[int, str]) -> None:
        shown = self.panel.result

        def named(result: Any) -> None:
            self.show_panel()
            classes = counted(len(result.legend(merged=True)), "class", "classes")
            self.job.done(f"{result.class_column!r}: {classes}.")

        self.work(
            lambda source, runner: type(shown)(source, shown.run).rename(names, runner),
            named,
        )

    def reopen(self, result: Any) -> None:
        """Bring back a stored result with its settings."""
        page = next(page for page in self.pages if page.result_type is type(result))
        self.tabs.setCurrentIndex(self.pages.index(page))
        page.load(result)
        self.show_panel()

    def on_scope(self) -> None:
        page, source = self.page, self.scope.source
        self.legend.follow(self.scope.layer)
        page.refresh()
        stored = {} if source is None else page.result_type.all(source)
        if stored and page.result_type.analysis not in self._opened:
            self._opened.add(page.result_type.analysis)
            page.load(next(iter(stored.values())))

    def on_visible(self, visible: bool) -> None:
        self.scope.refresh() if visible else self.page.leave()

    def on_close(self) -> None:
        super().on_close()
        overlay_changed.disconnect(self.gating.yield_colors)
        self.gating.leave()
        self.gating.editor.region.unlink()
        self.gating.editor.dismiss()

    @property
    def _column(self) -> str:
        """The result's most finished column."""
        result = self.result
        return (
            result.class_column if getattr(result, "named", False) else self.page.name
        )

    def _show_page(self) -> None:
        front = self.page
        self.function, self.command = front.function, front.command
        self.result_type = front.result_type
        for page in self.pages:
            page.widget.native.setHidden(page is not front)

    def _on_tab(self) -> None:
        self._show_page()
        if self.page is not self.gating:
            self.gating.leave()
            self.gating.editor.dismiss()
        with self.job.reporting():
            self.on_scope()
            self.show_state()
        self.refit.start()

    def _hand_on(self, dock: str) -> None:
        """Have the next dock start from this result's column."""
        types = open_dock(self.viewer, dock).type_column
        if self._column in types.choices:
            types.value = self._column

    def _add_reopen_menu(self) -> None:
        self.menu.addSeparator()
        self.earlier = self.menu.addMenu("Reopen")

        def update() -> None:
            self.earlier.clear()
            for page in self.pages if self.scope.source is not None else ():
                for result in page.result_type.all(self.scope.source).values():
                    self.add_action(
                        self.earlier, result.heading, partial(self.reopen, result)
                    )
            self.earlier.setEnabled(not self.earlier.isEmpty())

        self.menu.aboutToShow.connect(update)
