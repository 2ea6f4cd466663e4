"""Builders of small real files, shared by all the tests."""

import functools

import imagecodecs
import numpy as np
import pydicom
from pydicom import encaps, uid

from sparsight.ct.phantom import make_phantom
from sparsight.ct.region import candidate_region
from sparsight.ct.sampling import Case

QUICK = {"samples": 20_000, "patches": 1000, "pixel_mm": 1.5}
"""Settings that train in a second or two."""

ENCODERS = {
    uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(a.view("u2"), lossless=True, bitspersample=16),
    uid.JPEGLSLossless: lambda a: imagecodecs.jpegls_encode(a.view("u2")),
    uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k", reversible=True),
}


def dice(found, truth):
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))


@functools.cache
def phantom(patient, size=160):
    return make_phantom(0, patient, slices=22, size=size, slice_mm=6)


@functools.cache
def case(patient, size=160):
    made = phantom(patient, size)
    return Case(made.scan, made.labels, candidate_region(made.scan))


def cases(*patients):
    return [functools.partial(case, patient) for patient in patients]


def dicom_header(rows, columns, series, syntax=uid.ExplicitVRLittleEndian, kind=uid.CTImageStorage):
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID, dataset.SOPInstanceUID = kind, uid.generate_uid()
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID, dataset.SeriesNumber = "1.2.3", f"1.2.3.{series}", series
    dataset.Modality, dataset.PatientName, dataset.PatientBirthDate = "CT", "Secret^Name", "20250102"
    dataset.Rows, dataset.Columns, dataset.SamplesPerPixel = rows, columns, 1
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 16, 16, 15, 1
    dataset.PhotometricInterpretation = "MONOCHROME2"
    return dataset


def write_series(folder, hu, table_mm, *, spacing=(1, 1), tilt=0, cosines=None, series=1, syntax=None, **tags):
    """One file a slice, named out of order. Slices step along the patient's axis, as a tilted gantry gives."""
    folder.mkdir(parents=True, exist_ok=True)
    angle = np.radians(tilt)
    step = np.cross(cosines[:3], cosines[3:]) if cosines else np.array([0, 0, 1])
    cosines = cosines or [1, 0, 0, 0, round(np.cos(angle), 8), round(-np.sin(angle), 8)]
    names = np.random.default_rng(0).permutation(len(hu))
    for name, plane, position in zip(names, hu, table_mm, strict=True):
        dataset = dicom_header(*plane.shape, series, syntax or uid.ExplicitVRLittleEndian)
        dataset.ImagePositionPatient = np.round([-30, -40, 10] + position * step, 5).tolist()
        dataset.ImageOrientationPatient, dataset.PixelSpacing = cosines, [round(mm, 6) for mm in spacing]
        dataset.SliceThickness, dataset.RescaleSlope, dataset.RescaleIntercept = 99, 1, -100
        stored = np.ascontiguousarray(plane + 100, np.int16)
        dataset.PixelData = encaps.encapsulate([bytes(ENCODERS[syntax](stored))]) if syntax else stored.tobytes()
        dataset.update(tags)
        dataset.save_as(folder / f"s{series}_{name:03d}.dcm", enforce_file_format=True)
    return folder
