name: napari-cn
# napari titles a dock by this from its menu, but by `name` from code. If the two differed, a dock could open twice.
display_name: napari-cn
categories: [Measurement, Visualization, IO]
contributions:
  commands:
    - {id: napari-cn.read, title: Open cells or a project, python_name: "napari_cn.widgets.reader:get_reader"}
    - {id: napari-cn.scans, title: Scans to cells, python_name: "napari_cn.widgets.scans.dock:ScansDock"}
    - {id: napari-cn.sample_rounds, title: Rounds of AEC staining, python_name: "napari_cn.viewer.scans:sample_rounds"}
    - {id: napari-cn.project, title: Project, python_name: "napari_cn.widgets.project.dock:ProjectDock"}
    - {id: napari-cn.phenotype, title: Phenotype, python_name: "napari_cn.widgets.phenotype.dock:PhenotypeDock"}
    - {id: napari-cn.neighborhoods, title: Cellular neighborhoods, python_name: "napari_cn.widgets.neighborhoods.dock:NeighborhoodDock"}
    - {id: napari-cn.groups, title: Compare groups, python_name: "napari_cn.widgets.groups.dock:GroupsDock"}
    - {id: napari-cn.proximity, title: Proximity, python_name: "napari_cn.widgets.proximity.dock:ProximityDock"}
    - {id: napari-cn.networks, title: Zone networks, python_name: "napari_cn.widgets.networks.dock:NetworkDock"}
    - {id: napari-cn.sample_tumor, title: Tumor section, python_name: "napari_cn.viewer.samples:tumor"}
    - {id: napari-cn.sample_cohort, title: Cohort of 12 patients, python_name: "napari_cn.viewer.samples:cohort"}
    - {id: napari-cn.sample_serial, title: Serial sections, python_name: "napari_cn.viewer.samples:serial_sections"}
    - {id: napari-cn.write, title: Save cells with results and units, python_name: "napari_cn.viewer.writer:write_points"}
  readers:
    - command: napari-cn.read
      accepts_directories: true
      filename_patterns:
        ["*.csv", "*.tsv", "*.txt", "*.tab", "*.csv.gz", "*.tsv.gz", "*.txt.gz", "*.xlsx", "*.xlsm", "*.xls", "*.ods",
         "*.parquet", "*.pq", "*.h5ad", "*.geojson", "*.geojson.gz", "*.zarr", "project.json"]
  writers:
    - command: napari-cn.write
      display_name: Cells with results and units
      layer_types: [points]
      filename_extensions: [.csv, .parquet, .h5ad, .tsv]
  widgets:
    - {command: napari-cn.scans, display_name: Scans to cells, tabify: true}
    - {command: napari-cn.project, display_name: Project, tabify: true}
    - {command: napari-cn.phenotype, display_name: Phenotype, tabify: true}
    - {command: napari-cn.neighborhoods, display_name: Cellular neighborhoods, tabify: true}
    - {command: napari-cn.groups, display_name: Compare groups, tabify: true}
    - {command: napari-cn.proximity, display_name: Proximity, tabify: true}
    - {command: napari-cn.networks, display_name: Zone networks, tabify: true}
  sample_data:
    - {command: napari-cn.sample_tumor, key: tumor, display_name: Tumor section}
    - {command: napari-cn.sample_cohort, key: cohort, display_name: Cohort of 12 patients}
    - {command: napari-cn.sample_serial, key: serial, display_name: Serial sections}
    - {command: napari-cn.sample_rounds, key: rounds, display_name: Rounds of AEC staining}
  menus:
    napari/layers/segment:
      - command: napari-cn.scans
    napari/layers/classify:
      - command: napari-cn.phenotype
      - command: napari-cn.neighborhoods
    napari/layers/measure:
      - command: napari-cn.groups
      - command: napari-cn.proximity
      - command: napari-cn.networks
