"""The Zone networks dock."""

from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, Label

from napari_cn.analysis.networks.columns import ANALYSIS, ZONE
from napari_cn.analysis.networks.result import ZoneNetworks
from napari_cn.analysis.networks.settings import NetworkSettings
from napari_cn.data.source import Source
from napari_cn.data.writers.csv import write_csv
from napari_cn.errors import InputError
from napari_cn.settings import about
from napari_cn.viewer.overlay import color_by, overlay_changed, overlay_of
from napari_cn.widgets.networks.panel import NetworkPanel
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.analysis_dock import AnalysisDock
from napari_cn.widgets.parts.checklist import Checklist
from napari_cn.widgets.parts.controls import (
    Chooser,
    Note,
    holding,
    listen,
    row,
    tip,
)
from napari_cn.widgets.parts.dialogs import TABLES
from napari_cn.widgets.parts.form import Form
from napari_cn.widgets.parts.legend import Legend
from napari_cn.widgets.parts.reporting import report_button

_ABOUT = about(NetworkSettings)
_CHOICES: dict[str, list[tuple[str, Any]]] = {
    "zones": [("Five", 5), ("Two", 2)],
    "dims": [("3D", 3), ("2D, by section", 2), ("Both, compared", "both")],
    "trend": [
        ("Broad, corrected", "corrected"),
        ("Broad", "broad"),
        ("Fitted (paper)", "fitted"),
    ],
    "align": [("Not needed", "none"), ("By their centers", "center")],
}
_COLUMN_CHOICES = ("tumor", "zone_column", "section", "specimen")
_ADVANCED = (
    *("slab", "budget", "budget_kind", "bootstraps", "seed", "rank", "anchor_fraction"),
    *("min_anchors", "max_anchors", "neighbors", "trend_iterations"),
    *("factor_iterations", "keep_residuals"),
)
_FILES = {"transforms": "Use section transforms…", "roster": "Use a saved roster…"}
_SAVED = {"roster": "roster", "log": "status log", "residuals": "residuals"}
_APART = " If these are serial sections, choose their Section and Specimen for 3D."
_FROM_COLUMNS = "\0density columns"  # a choice of type column that no column can equal


class NetworkDock(AnalysisDock):
    function, command, result_type = "zone_networks", "networks", ZoneNetworks

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.choosers = {
            name: Chooser(_ABOUT[name].label, _ABOUT[name].help)
            for name in (*_COLUMN_CHOICES, *_CHOICES)
        }
        for name, choices in _CHOICES.items():
            self.choosers[name].offer(choices, getattr(NetworkSettings, name))
        self.choosers["zone_column"].changed.connect(self._show_what_applies)
        self.form = Form(NetworkSettings, ["bandwidth", "log_densities"])
        self.advanced = Form(NetworkSettings, _ADVANCED)
        self.types = Checklist(_ABOUT["types"].label, _ABOUT["types"].help)
        self.files: dict[str, str | None] = dict.fromkeys(_FILES)
        self._build_footer()
        self._add_actions()
        self._lay_out()

    def settings(self) -> NetworkSettings:
        labels = self.chosen_labels()
        values = {name: chooser.value for name, chooser in self.choosers.items()}
        values |= {name: values[name] or None for name in _COLUMN_CHOICES}
        if not (values["tumor"] or values["zone_column"]):
            raise InputError(
                "Choose the tumor type, or a column to take the zones from."
            )
        values["tumor"] = values["tumor"] or NetworkSettings.tumor
        if labels != _FROM_COLUMNS:
            values |= {"labels": labels, "types": self.types.ticked}
        elif len(self.types.ticked) < 2:
            raise InputError("Tick at least two columns of densities.")
        else:
            values["densities"] = self.types.ticked
        values |= self.form.values() | self.advanced.values() | self.files
        return NetworkSettings(**values)

    def label_columns(self, source: Source) -> list[Any]:
        columns: list[Any] = [
            c for c in source.label_columns() if not _is_ours(source, c)
        ]
        if len(_number_columns(source)) > 1:
            columns.append(("(density columns)", _FROM_COLUMNS))
        return columns

    def show_result(self, result: ZoneNetworks) -> None:
        column = ZONE if ZONE in result.run.columns else result.settings.zone_column
        self.color(column)
        apart = result.specimens[1:] and result.fits["dims"].max() == 2
        hint = _APART if apart and result.settings.dims == 3 else ""
        self.job.done(f"{result.caption}.{hint}")
        self.show_panel()

    def make_panel(self) -> NetworkPanel:
        return NetworkPanel(self.viewer)

    def load(self, result: ZoneNetworks) -> None:
        settings = result.settings
        self.form.load(settings)
        self.advanced.load(settings)
        for name in _CHOICES:
            self.choosers[name].value = getattr(settings, name)
        for name in _FILES:
            self.use_file(name, getattr(settings, name))
        self.choose_labels(_FROM_COLUMNS if settings.densities else settings.labels)
        self._list_groupings(settings)
        self._list_nodes(settings.tumor)
        self.types.tick((settings.densities or settings.types or ()).__contains__)

    def on_scope(self) -> None:
        self._list_groupings()
        self._show_what_applies()
        self.legend.follow(self.scope.layer)
        self._list_colors()
        self._list_nodes(self.choosers["tumor"].value or None)

    def on_close(self) -> None:
        super().on_close()
        overlay_changed.disconnect(self._list_colors)
        if self.coloring.value and self.scope.layer is not None:
            color_by(self.scope.layer, None)

    def use_file(self, name: str, path: Path | str | None) -> None:
        """Take the `transforms` or the `roster` from a file, or no longer."""
        self.files[name] = None if path is None else str(path)
        used = [
            f"{_ABOUT[n].label}: {Path(p).name}" for n, p in self.files.items() if p
        ]
        self.files_note.say("\n".join(used))

    def _build_footer(self) -> None:
        self.coloring = Chooser(
            tooltip="Color the cells by zone, or by a type's density."
        )
        self.coloring.changed.connect(lambda c: color_by(self.scope.layer, c or None))
        listen(self.native, overlay_changed, self._list_colors)
        self.color_row = row(Label(value="Color by"), self.coloring)
        self.color_row.native.layout().setStretch(1, 1)
        self.legend, self.files_note = Legend(), Note()
        self.footer.extend([self.color_row, holding(self.legend)])
        self.footer.append(row(self.show_button, report_button(self)))

    def _lay_out(self) -> None:
        self.show_advanced = CheckBox(
            text="Advanced settings", tooltip=tip("The roster, anchors and bootstrap.")
        )
        advanced, chosen = self.advanced.widget(), self.choosers
        advanced.native.hide()
        self.show_advanced.native.toggled.connect(advanced.native.setVisible)
        self.build(
            [
                self.type_column,
                *(chosen[n] for n in ("tumor", "zone_column", "zones", "section")),
                *(chosen[n] for n in ("specimen", "align", "dims", "trend")),
                self.form["bandwidth"],
            ],
            self.files_note,
            self.types,
            self.form["log_densities"],
            self.show_advanced,
            advanced,
        )

    def _add_actions(self) -> None:
        self.menu.addSeparator()
        for name, text in _FILES.items():
            self.add_action(self.menu, text, partial(self._choose_file, name))
        forget = self.add_action(self.menu, "Forget these files", self._forget_files)
        self.menu.addSeparator()
        saves = [
            self.add_action(self.menu, f"Save {what}…", partial(self._save_table, name))
            for name, what in _SAVED.items()
        ]

        def update() -> None:
            forget.setEnabled(any(self.files.values()))
            for action in saves:
                action.setEnabled(self.result is not None)

        self.menu.aboutToShow.connect(update)

    def _choose_file(self, name: str) -> None:
        patterns = "*.csv" if name == "roster" else "*.csv *.tsv *.txt *.xlsx"
        if path := dialogs.file_to_open(self.native, _ABOUT[name].label, patterns):
            self.use_file(name, path)

    def _forget_files(self) -> None:
        for name in _FILES:
            self.use_file(name, None)

    def _save_table(self, name: str) -> None:
        table = getattr(self.result, name)
        self.save_as(_SAVED[name], name, TABLES, partial(write_csv, table))

    def _list_groupings(self, last: NetworkSettings | None = None) -> None:
        source = self.scope.source
        every = [] if source is None else [c for c in source.columns if c != "cell_id"]
        every = [c for c in every if source is not None and not _is_ours(source, c)]
        automatic, images = ("Automatic", ""), ("Each image", "image")
        offers: dict[str, list[Any]] = {
            "zone_column": [("Tumor density", ""), *every],
            "section": [automatic, images, ("Each z", "z"), *every],
            "specimen": [automatic, images, *every],
        }
        for name, choices in offers.items():
            chooser = self.choosers[name]
            chooser.offer(
                choices, (getattr(last, name) or "") if last else chooser.value
            )

    def _list_nodes(self, tumor: str | None) -> None:
        source = self.scope.source
        if source is not None and self.type_column.value == _FROM_COLUMNS:
            names = _number_columns(source)
            self.types.offer(dict.fromkeys(names), lambda name: False)
        else:
            names = list(self.list_types(self.types))
        likely = [name for name in names if name.casefold().startswith("tumo")]
        self.choosers["tumor"].offer([("Choose…", ""), *names], tumor, *likely)

    def _show_what_applies(self) -> None:
        source, column = self.scope.source, self.choosers["zone_column"].value
        named = source is not None and column and not source.kind(column).numbers
        self.choosers["tumor"].visible = not column
        self.choosers["zones"].visible = not named
        self.form["log_densities"].visible = self.type_column.value == _FROM_COLUMNS

    def _list_colors(self, *_: object) -> None:
        layer, source = self.scope.layer, self.scope.source
        run = None if source is None else source.runs.get(ANALYSIS)
        ours = [] if run is None else [run.settings["zone_column"], *run.columns]
        ours = [c for c in ours if layer is not None and c in layer.features]
        overlay = None if layer is None else overlay_of(layer)
        self.coloring.offer([("None", ""), *ours], overlay and overlay.column)
        self.color_row.visible = bool(ours)


def _is_ours(source: Source, column: str) -> bool:
    run = source.owner(column)
    return run is not None and run.analysis == ANALYSIS


def _number_columns(source: Source) -> list[str]:
    kinds = {c: source.kind(c) for c in source.columns if not _is_ours(source, c)}
    return [name for name, kind in kinds.items() if kind.numbers and not kind.labels]
