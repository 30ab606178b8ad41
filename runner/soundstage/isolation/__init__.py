"""`--isolation`: the images, the container of a run, and the sandbox of a trial."""
