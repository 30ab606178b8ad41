throw new Error("A run with `isolation: none` has no image to cache.");
