"""Apply a generator to arrays and folders. Suppression and synthesis share it."""
