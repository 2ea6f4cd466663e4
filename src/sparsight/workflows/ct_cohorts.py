"""A cohort from a folder of scans."""

from pathlib import Path

import pandas as pd

from sparsight.errors import InputError
from sparsight.io.dicom import find_series, likeliest
from sparsight.io.files import PathLike, extension, stem
from sparsight.io.scans import NIFTI, NRRD
from sparsight.progress import Progress, silent
from sparsight.workflows.study import ROLES

_NOT_SCANS = ("_label", "_truth", "_inside", "_mask", "_seg", "_training", "_painted", *(f"_{role}" for role in ROLES))


def find_scans(root: PathLike, progress: Progress = silent) -> pd.DataFrame:
    """A row for each NIfTI or NRRD scan and each axial CT series below `root`.

    Scans in ``root/PATIENT/TIMEPOINT`` get those columns. Of a DICOM header, only the date is taken.
    A folder that cannot be read is listed too, so that whatever opens it gives the cause.
    """
    root = Path(root).absolute()
    files = [path for path in sorted(root.rglob("*")) if path.is_file() and not path.name.startswith(".")]
    volumes = [path for path in files if extension(path) in NIFTI + NRRD]
    rows = [
        {"image": path}
        for path in volumes
        if extension(path) != ".seg.nrrd" and not stem(path).lower().endswith(_NOT_SCANS)
    ]
    folders = sorted({path.parent for path in {*files} - {*volumes}})
    for done, folder in enumerate(folders):
        progress(done / len(folders), "Looking for scans")
        try:
            stacks = find_series(folder, subfolders=False)
        except InputError:
            rows.append({"image": folder})
            continue
        needs_choice = len(stacks) > 1 or any(folder in other.parents for other in folders)
        for stack in likeliest([each for each in stacks if each.modality == "CT" and each.is_axial]):
            date = f"{stack.date[:4]}-{stack.date[4:6]}-{stack.date[6:]}" if len(stack.date) == 8 else ""
            rows.append({"image": folder, "series": stack.uid if needs_choice else "", "date": date})  # type: ignore[dict-item]
    if not rows:
        raise InputError(f"{root}: holds no CT scan")
    table = pd.DataFrame(rows).sort_values("image", kind="stable", ignore_index=True).fillna("")
    parts = [(*path.parent.relative_to(root).parts, stem(path)) if path != root else () for path in table["image"]]
    table["patient"], table["timepoint"] = zip(*((*each[:2], "", "")[:2] for each in parts), strict=True)
    table = table.assign(image=table["image"].map(str))
    return table.loc[:, (table != "").any()].assign(labels="")
