"""Manifests, patient-level splits, sampling and training datasets."""
