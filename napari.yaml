name: napari-sparsight
display_name: Sparsight
