from napari_cn.widgets.opening import show_project


def take(stage):
    show_project(stage.viewer, stage.project(), "P03-A")
    dock = stage.dock("Cellular neighborhoods")
    stage.settle()
    dock.form["n_cns"].value = 11
    dock.run()
    stage.settle(dock)
    stage.viewer.window.set_geometry(0, 0, 1750, 900)
    bar, checks = dock.panel.trust, dock.checks
    bar.stability_button.native.click()
    stage.settle(dock)
    stage.shoot("trust", dock.panel)

    bar.persistence_button.native.click()
    stage.settle(dock)
    stage.shoot("trust-persistence", checks.persistence_panel)

    dock.sweep_button.native.click()
    stage.settle(dock)
    stage.shoot("trust-sweep", checks.sweep_panel)
