from napari_cn.widgets.opening import show_project

NAMES = {"Fibroblast": "Stroma", "CD8 T + Macrophage": "Invasive margin"}
NAMES |= {"CD4 T": "T zone", "Endothelial": "Vessels", "B": "Follicle"}


def take(stage):
    stage.viewer.open_sample("napari-cn", "tumor")
    dock = stage.dock("Cellular neighborhoods")
    dock.form["n_cns"].value = 6
    dock.form["window"].sizes[dock.form["window"].mode.value].value = 15
    dock.run()
    stage.settle(dock)
    editor = dock.panel.names
    editor.suggest()
    for edit in editor.edits:
        edit.setText(NAMES.get(edit.text(), edit.text()))
    editor.apply_button.native.click()
    stage.settle(dock)
    stage.viewer.reset_view()
    stage.shoot("neighborhoods")

    stage.viewer.layers.clear()
    show_project(stage.viewer, stage.project(), "P03-A")
    stage.settle()
    stage.dock("Project")
    stage.shoot("project")
