"""Counts as a result: tables by image and patient, and stacked bars."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from napari_cn.analysis.abundance import areas
from napari_cn.analysis.abundance.gaps import UNMEASURED
from napari_cn.analysis.abundance.populations import populations_of
from napari_cn.analysis.abundance.settings import AbundanceSettings
from napari_cn.analysis.groups.samples import groups_in, pooled, samples_of, sheet_with
from napari_cn.analysis.neighborhoods.columns import CLASS, CN
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.result import Plot, Result, coverage
from napari_cn.core.abundance.area import SMALLEST_HOLE
from napari_cn.data.labels import called
from napari_cn.data.source import Source
from napari_cn.errors import InputError, counted, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

S = TypeVar("S", bound=AbundanceSettings)

_NAMED_PARENTS = 3
_AREAS = {
    areas.GATE: "that of the spatial gate",
    areas.SHEET: "that recorded for the image",
    areas.ESTIMATE: (
        "estimated from the cells' positions, leaving out gaps wider than "
        f"{SMALLEST_HOLE:g} µm or four cell spacings, whichever was more"
    ),
}


def sheet_of(
    source: Source, names: Sequence[str], settings: Any, with_area: bool
) -> dict[str, Any]:
    """What a count of the named images depends on in the image table, as JSON values."""
    column = getattr(settings, "group", "group")
    images = sheet_with(source, column).loc[list(names)]
    groups = groups_in(images, column)
    wanted = ["patient", "batch", "project", *(["area"] if with_area else [])]
    columns = {"group": groups, **images.filter(wanted)}
    return {
        "image": list(images.index),
        "order": list(groups.categories),
        **{k: [None if pd.isna(v) else v for v in each] for k, each in columns.items()},
    }


class Counted(Result[S]):
    """A result that rests on counts of populations."""

    @property
    def subject(self) -> str:
        """What was counted, as in `cell types within each CN`."""
        settings = self.settings
        what = {CN: "CNs", CLASS: "CN classes", "cell_type": "cell types"}.get(
            settings.labels, settings.labels
        )
        what = f"the gates of {what}" if settings.gates else what
        return what + (f" within each {settings.within}" if settings.within else "")

    @property
    def what(self) -> str:
        """The measure, with its denominator."""
        settings = self.settings
        there = f" in that {settings.within}" if settings.within else ""
        parent, *others = self._counts["parent"].unique()
        if len(settings.of or ()) > _NAMED_PARENTS:
            parent = f"{len(settings.of or ())} labels together"
        return {
            "fraction": f"Share of {self.run.details['whole']}{there}",
            "proportion": f"Percent of {'the parent gate' if others else parent}{there}",
            "density": "Cells per mm²",
            "count": "Cells",
        }[settings.measure]

    @property
    def titles(self) -> dict[str, str]:
        """How each feature is called in figures: a CN has its name, if it has one."""
        table = self._counts.drop_duplicates("feature")
        titles = self._called(self.settings.labels, table["population"])
        if within := self.settings.within:
            regions = self._called(within, table["within"])
            titles = [f"{a} in {b}" for a, b in zip(titles, regions, strict=True)]
        return dict(zip(table["feature"], titles, strict=True))

    @property
    def notes(self) -> list[str]:
        part = coverage(len(self._images), self.run.details["of_images"])
        return [*part, *self._gap_notes(), *self._area_notes()]

    def problem(self) -> str | None:
        stored = self.run.details["sheet"]
        if problem := super().problem():
            return problem
        with suppress(InputError, KeyError):  # its column or images may be gone
            names, with_area = stored["image"], "area" in stored
            if stored == sheet_of(self.source, names, self.settings, with_area):
                return None
        return "The sample sheet has changed since this was counted. Run it again."

    @cached_property
    def _images(self) -> pd.DataFrame:
        """The patient and group of each image, as they were."""
        sheet = self.run.details["sheet"]
        index = pd.Index(sheet["image"], name="image", dtype=object)
        images = pd.DataFrame(
            {
                k: sheet[k]
                for k in ("group", "patient", "batch", "project")
                if k in sheet
            },
            index,
            dtype=object,
        )
        return images.assign(group=pd.Categorical(sheet["group"], sheet["order"]))

    @cached_property
    def _counts(self) -> pd.DataFrame:
        table, within = self.run.tables["counts"], self.settings.within
        if not within:
            return table.drop(columns="within").assign(feature=table["population"])
        regions = {
            name: f" in {called(within, name)}" for name in table["within"].unique()
        }
        return table.assign(feature=table["population"] + table["within"].map(regions))

    def _wide(self, column: str) -> pd.DataFrame:
        """One column of the counts, as images by features."""
        images, counts = self._images.index, self._counts
        values = counts[column].to_numpy().reshape(len(images), -1)
        return pd.DataFrame(values, images, list(counts["feature"][: values.shape[1]]))

    def _ratio(
        self, samples: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame | pd.Series]:
        """The measure by image, as counts and what their sum is to be divided by."""
        measure, counts = self.settings.measure, self._wide("count")
        if measure == "count":
            if UNMEASURED in self._counts:
                counts = counts.mask(
                    (self._wide("total") == 0) & (self._wide(UNMEASURED) > 0)
                )
            parts = samples.groupby(["group", "sample"], observed=True, dropna=False)
            return counts, 1 / parts["sample"].transform("size")
        if measure == "proportion":
            return 100 * counts, self._wide("parent_count")
        return counts, self._wide("total" if measure == "fraction" else "area")

    def label_of(self, feature: str) -> str:
        """The label or gate that a feature counts."""
        return self._counts["population"][self._counts["feature"] == feature].iloc[0]

    def members(self, label: str | None) -> tuple[str, str | None]:
        """The per-cell column that shows a label or gate, and its members' value there."""
        column = self.settings.labels
        gates = populations_of(self.source, column) if self.settings.gates else []
        return next(
            ((g.column, "True") for g in gates if g.name == label), (column, label)
        )

    def _called(self, column: str, labels: Iterable[str]) -> list[str]:
        """Labels as figures call them: CNs by the names that they have now."""
        run, names = self.source.owner(column), {}
        if column == CN and run and run.columns[CN] == self.run.details["cn_version"]:
            names = Neighborhoods(self.source, run).titles
        return [names.get(label, called(column, label)) for label in labels]

    def _counting_methods(self) -> str:
        settings, what = self.settings, self.what
        text = (
            f"Cells were counted by {self.subject} in "
            f"{counted(len(self._images), 'image')}"
            f"{', each in every gate that it passed' if settings.gates else ''}"
        )
        if settings.measure != "count":
            the = "" if settings.measure == "density" else "the "
            text += f", and expressed as {the}{what[0].lower()}{what[1:]}"
        if len(settings.of or ()) > _NAMED_PARENTS:
            text += f" ({', '.join(settings.of or ())})"
        if settings.measure == "density":
            used = set(self._counts["area_source"])
            sources = [words for source, words in _AREAS.items() if source in used]
            text += f". The area was {', or else '.join(sources) or 'unknown'}"
        if self._gap_notes():
            text += ". Cells that lacked a marker were left out of what depended on it"
        return f"{text}."

    def _gap_notes(self) -> list[str]:
        if UNMEASURED not in (table := self._counts):
            return []
        rows = table[table[UNMEASURED] > 0]
        note = (
            f"Cells that lack a marker are left out of {listing(rows['population'].unique(), 4)} "
            f"in {listing(rows['image'].unique(), 4)}."
        )
        return [note] if len(rows) else []

    def _area_notes(self) -> list[str]:
        if self.settings.measure != "density":
            return []
        images = self._counts.groupby("area_source")["image"].unique()
        notes = {
            areas.ESTIMATE: "The area is estimated from the cells for {}.",
            areas.TOO_FEW: "There are too few cells to estimate the area of {}.",
        }
        return [
            note.format(listing(images[source], 3))
            for source, note in notes.items()
            if source in images
        ]


class Abundance(Counted[AbundanceSettings]):
    """What `abundance` returns. `Abundance.of(source)` reopens it."""

    analysis = "abundance"
    title = "Abundances"
    settings_type = AbundanceSettings

    @property
    def heading(self) -> str:
        return f"Abundance of {self.subject}"

    @property
    def table(self) -> pd.DataFrame:
        """A row per image and population.

        `fraction` is `count` out of `total`; `proportion` is its percent of `parent`;
        `density` is per mm² of `area`.
        """
        table = self._counts.drop(columns="feature")
        about = self._images.loc[table["image"], ["patient", "group"]].reset_index()
        return _with_ratios(pd.concat([about, table.drop(columns="image")], axis=1))

    @property
    def by_patient(self) -> pd.DataFrame:
        """`table`, with the counts and areas of a patient's images in a group added up."""
        table = self.table
        table["patient"] = table["image"].map(self._samples("patient")["sample"])
        keys = [k for k in ("patient", "group", "population", "within") if k in table]
        sums = {"images": ("image", "size"), "parent": ("parent", "first")}
        added = table.filter([UNMEASURED, "count", "total", "parent_count"])
        sums |= {name: (name, "sum") for name in added}
        if "area" in table:
            table["measured"] = table["count"].where(table["area"].notna(), 0)
            sums |= {name: (name, "sum") for name in ("area", "measured")}
        grouped = table.groupby(keys, observed=True, dropna=False, sort=False)
        return _with_ratios(grouped.agg(**sums).reset_index())

    def values(self, unit: str = "patient") -> pd.DataFrame:
        """The measure, with a row per group and patient or image, and a column per feature."""
        counts, totals = self._ratio(samples := self._samples(unit))
        return pooled(counts, samples, totals)

    def images_of(self, group: str | None, sample: str, unit: str) -> list[str]:
        """The images behind one bar."""
        samples = self._samples(unit)
        same = samples["group"].isna() if pd.isna(group) else samples["group"] == group
        return list(samples.index[same & (samples["sample"] == sample)])

    @property
    def plots(self) -> dict[str, Plot]:
        by_image = Plot(
            "By image", partial(self._draw, "image"), lambda **_: self.table
        )
        if not self._images["patient"].dropna().duplicated().any():
            return {"image": by_image}
        draw = partial(self._draw, "patient")
        by_patient = Plot("By patient", draw, lambda **_: self.by_patient)
        return {"patient": by_patient, "image": by_image}

    def methods(self) -> str:
        return self._counting_methods()

    def _samples(self, unit: str) -> pd.DataFrame:
        return samples_of(self._images, unit)

    def _draw(self, unit: str) -> "Figure":
        from napari_cn.core.colors import NO_LABEL
        from napari_cn.plots.abundance import population_dots, stacked_bars

        settings, values, titles = self.settings, self.values(unit), self.titles
        percent = settings.measure == "fraction"
        if settings.gates:
            return population_dots(values.rename(columns=titles), self.what, percent)
        what = self.what
        if settings.within:
            values, what = self._by_region(values), f"{what}, mean of {unit}s"
        colors = [self.run.details["colors"].get(label, NO_LABEL) for label in values]
        legend = dict(zip(self._called(settings.labels, values), colors, strict=True))
        return stacked_bars(values, legend, what, percent)

    def _by_region(self, values: pd.DataFrame) -> pd.DataFrame:
        """Each group's mean, with a row per region and a column per population."""
        keys = self._counts.drop_duplicates("feature")
        regions = self._called(self.settings.within or "", keys["within"].unique())
        means = values.groupby(level=0, observed=True, dropna=False).mean()
        names = list(keys["population"].unique())
        cube = means.to_numpy().reshape(len(means), len(names), -1).transpose(0, 2, 1)
        index = pd.MultiIndex.from_product([means.index, regions])
        return pd.DataFrame(cube.reshape(-1, len(names)), index, names)

    def overview(self) -> pd.DataFrame:
        """Each feature's cells, and its median over the patients of each group."""
        values = self.values().rename(columns=self.titles)
        medians = values.groupby(level=0, observed=True, dropna=False).median().T
        measure = self.settings.measure
        medians.columns = [
            f"median {measure}"
            + ("" if pd.isna(group) else f", {called('group', group)}")
            for group in medians
        ]
        medians.insert(0, "cells", self._wide("count").sum().to_numpy())
        return medians.rename_axis("population")


def _with_ratios(table: pd.DataFrame) -> pd.DataFrame:
    def over(counts: pd.Series, column: str) -> pd.Series:
        return counts / table[column].where(table[column] > 0)

    table["fraction"] = over(table["count"], "total")
    table["proportion"] = over(100 * table["count"], "parent_count")
    if "area" in table:
        table["density"] = over(table.get("measured", table["count"]), "area")
    last = ["count", "total", "fraction", "parent", "parent_count", "proportion"]
    last += [name for name in ("area", "area_source", "density") if name in table]
    return table[[*(c for c in table if c not in (*last, "measured")), *last]]
