"""The napari side: layers, readers, writers, samples and widgets. Nothing else imports napari or Qt."""
