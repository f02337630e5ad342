"""Physical casts, inserted lesions and the wrist phantom. All of it is procedural and seeded."""
