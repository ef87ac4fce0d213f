"""The Python and the command that repeat a dock's run elsewhere."""

from pathlib import Path
from typing import Any

from napari_cn.analysis.recipe import command_line, python_call
from napari_cn.data.project.several import Projects
from napari_cn.errors import InputError
from napari_cn.widgets.parts.scope import Scope


def python(scope: Scope, function: str, settings: Any) -> str:
    projects = [f"cn.Project({str(path)!r})" for path in _project_paths(scope)]
    if len(projects) > 1:
        same = ", same_patients=True" if scope.session.same_patients else ""
        source = f"cn.Projects([{', '.join(projects)}]{same})"
    elif scope.on_project:
        source = projects[0]
    else:
        source = f"viewer.layers[{scope.layers.cells().layer.name!r}]"
    return python_call(function, source, settings, images=scope.images)


def shell_command(scope: Scope, command: str, settings: Any) -> str:
    if not (paths := _project_paths(scope)):
        raise InputError("Commands work on projects. Make one in the Project dock.")
    images = scope.images if scope.on_project else [scope.session.image]
    same = (len(paths) > 1 and scope.session.same_patients) or None
    return command_line(command, paths, settings, images=images, same_patients=same)


def _project_paths(scope: Scope) -> list[Path]:
    if isinstance(scope.source, Projects):
        return [project.path for project in scope.source.projects.values()]
    return [scope.project.path] if scope.project else []
