"""The stored values of a DICOM file.

The JPEG family is decoded by imagecodecs, whose libraries return an error on a damaged frame. GDCM can
abort the process instead, which in napari would lose unsaved painting.
"""

import imagecodecs
import numpy as np
from pydicom import Dataset, encaps, uid

from sparsight.errors import InputError

_END_OF_IMAGE = b"\xff\xd9"
_DECODERS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}


def stored_frames(dataset: Dataset) -> np.ndarray:
    """All frames of a grey image as (frame, row, column), before rescaling."""
    shape = int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns
    decoder = _DECODERS.get(dataset.file_meta.TransferSyntaxUID)
    if decoder is None:
        return dataset.pixel_array.reshape(shape)
    frames = np.empty(shape, np.int32)
    encoded = encaps.generate_frames(dataset.PixelData, number_of_frames=shape[0])
    for frame, data in zip(frames, encoded, strict=True):
        if _END_OF_IMAGE not in data[-16:]:  # libjpeg would fill in the rest without a word
            raise InputError("a compressed frame is cut short")
        frame[:] = getattr(imagecodecs, decoder)(data).reshape(shape[1:])
    # JPEG has no sign: the header says how many bits count, and whether the top one is a sign.
    frames &= 2**dataset.BitsStored - 1
    if dataset.PixelRepresentation:
        frames -= (frames >> (dataset.BitsStored - 1)) << dataset.BitsStored
    return frames
