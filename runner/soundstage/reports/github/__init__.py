"""Results on GitHub: the comment, the job summary, annotations, step outputs and artifacts."""
