name: napari-sparsight
display_name: Sparsight
visibility: public
categories: [Segmentation, Annotation, Measurement, IO]
contributions:
  commands:
    - id: napari-sparsight.read_scan
      title: Open a head CT or its labels
      python_name: sparsight.plugin.readers:get_scan_reader
    - id: napari-sparsight.write_labels
      title: Save labels on their scan's grid
      python_name: sparsight.plugin.writers:write_labels_layer
    - id: napari-sparsight.infant_ct
      title: Open a simulated infant head CT
      python_name: sparsight.plugin.samples:infant_ct
    - id: napari-sparsight.region
      title: Find the inside of the skull
      python_name: sparsight.plugin.widgets.region:RegionWidget
    - id: napari-sparsight.distance
      title: Show the distance from the skull
      python_name: sparsight.plugin.widgets.distance:DistanceWidget
    - id: napari-sparsight.train
      title: Train a head CT model
      python_name: sparsight.plugin.widgets.train:TrainWidget
    - id: napari-sparsight.segment
      title: Segment a head CT
      python_name: sparsight.plugin.widgets.segment:SegmentWidget
    - id: napari-sparsight.study
      title: Step through a cohort of head CT
      python_name: sparsight.plugin.widgets.study:StudyWidget
    - id: napari-sparsight.sparse_code
      title: Show a pixel's sparse code
      python_name: sparsight.plugin.widgets.sparse_code:SparseCodeWidget
    - id: napari-sparsight.write_seg_nrrd
      title: Save labels as a 3D Slicer segmentation
      python_name: sparsight.plugin.writers:write_labels_layer
    - id: napari-sparsight.write_dicom_seg
      title: Save labels as DICOM SEG
      python_name: sparsight.plugin.writers:write_labels_layer
    - id: napari-sparsight.read_slide
      title: Open a slide
      python_name: sparsight.plugin.readers:get_slide_reader
    - id: napari-sparsight.read_cells
      title: Open cells on a slide
      python_name: sparsight.plugin.readers:get_cells_reader
    - id: napari-sparsight.write_cells
      title: Save points as cells
      python_name: sparsight.plugin.writers:write_cells_layer
    - id: napari-sparsight.glands
      title: Open a drawn slide with its cells
      python_name: sparsight.plugin.samples:glands
    - id: napari-sparsight.tile_cohort
      title: Open drawn tiles of two tissues
      python_name: sparsight.plugin.samples:tile_cohort
    - id: napari-sparsight.cells
      title: Detect or attach a slide's cells
      python_name: sparsight.plugin.widgets.cells:CellsWidget
    - id: napari-sparsight.classifier
      title: Classify slides
      python_name: sparsight.plugin.widgets.classifier:ClassifierWidget
  readers:
    - command: napari-sparsight.read_slide
      filename_patterns:
        ["*.svs", "*.ndpi", "*.mrxs", "*.scn", "*.vms", "*.vmu", "*.bif", "*.svslide", "*.ome.tif", "*.ome.tiff"]
    - command: napari-sparsight.read_cells
      filename_patterns: ["*.geojson", "*.geojson.gz"]
    - command: napari-sparsight.read_scan
      filename_patterns: ["*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.dcm"]
  writers:
    - command: napari-sparsight.write_cells
      display_name: Cells, for QuPath or as a table
      layer_types: [points]
      filename_extensions: [.geojson, .csv]
    - command: napari-sparsight.write_labels
      display_name: Labels on the scan's grid
      layer_types: [labels]
      filename_extensions: [.nii.gz, .nii, .nrrd]
    - command: napari-sparsight.write_seg_nrrd
      display_name: 3D Slicer segmentation
      layer_types: [labels]
      filename_extensions: [.seg.nrrd]
    - command: napari-sparsight.write_dicom_seg
      display_name: DICOM SEG
      layer_types: [labels]
      filename_extensions: [.dcm]
  sample_data:
    - command: napari-sparsight.infant_ct
      key: infant_ct
      display_name: Infant head CT (phantom)
    - command: napari-sparsight.glands
      key: glands
      display_name: Slide with its cells (drawn)
    - command: napari-sparsight.tile_cohort
      key: tile_cohort
      display_name: Cohort of tiles (drawn)
  widgets:
    - command: napari-sparsight.study
      display_name: "CT: Study"
    - command: napari-sparsight.region
      display_name: "CT: Candidate region"
    - command: napari-sparsight.distance
      display_name: "CT: Distance transform"
    - command: napari-sparsight.train
      display_name: "CT: Train"
    - command: napari-sparsight.segment
      display_name: "CT: Segment"
    - command: napari-sparsight.sparse_code
      display_name: "CT: Sparse code"
    - command: napari-sparsight.cells
      display_name: "Slides: Cells"
    - command: napari-sparsight.classifier
      display_name: "Slides: Classifier"
  menus:
    napari/layers/classify:
      - command: napari-sparsight.classifier
    napari/layers/annotate:
      - command: napari-sparsight.study
    napari/layers/visualize:
      - command: napari-sparsight.sparse_code
    napari/layers/segment:
      - command: napari-sparsight.region
      - command: napari-sparsight.train
      - command: napari-sparsight.segment
      - command: napari-sparsight.cells
    napari/layers/measure:
      - command: napari-sparsight.distance
