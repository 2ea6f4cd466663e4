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
  readers:
    - command: napari-sparsight.read_scan
      filename_patterns: ["*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.dcm"]
  writers:
    - command: napari-sparsight.write_labels
      display_name: Labels on the scan's grid
      layer_types: [labels]
      filename_extensions: [.nii.gz, .nii, .nrrd]
  sample_data:
    - command: napari-sparsight.infant_ct
      key: infant_ct
      display_name: Infant head CT (phantom)
  widgets:
    - command: napari-sparsight.region
      display_name: "CT: Candidate region"
    - command: napari-sparsight.distance
      display_name: "CT: Distance transform"
    - command: napari-sparsight.train
      display_name: "CT: Train"
    - command: napari-sparsight.segment
      display_name: "CT: Segment"
  menus:
    napari/layers/segment:
      - command: napari-sparsight.region
      - command: napari-sparsight.train
      - command: napari-sparsight.segment
    napari/layers/measure:
      - command: napari-sparsight.distance
