from contextlib import contextmanager
@contextmanager
def or_phantoms(s,n,p): yield s
