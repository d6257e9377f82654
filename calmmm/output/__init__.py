"""Where results go: files, an output folder, and MLflow."""
