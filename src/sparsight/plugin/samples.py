"""File > Open Sample."""

from sparsight.plugin.ct_layers import LayerData
from sparsight.plugin.readers import scan_layer_data
from sparsight.workflows.samples import CT_SAMPLE, CT_SAMPLE_LABELS, sample_path


def infant_ct() -> list[LayerData]:
    """A simulated scan, and its true labels hidden."""
    scan, truth = (scan_layer_data(sample_path(name)) for name in (CT_SAMPLE, CT_SAMPLE_LABELS))
    truth[1]["visible"] = False
    return [scan, truth]
