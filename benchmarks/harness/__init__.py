"""All that a file of races needs. The least of them reads:

@race("naive Bayes fit, 1M × 100", target=8)
def naive_bayes(scale):
    X, y = data.tabular(int(1e6 * scale), 100)
    peer = Peer("scikit-learn", lambda: sklearn.naive_bayes.GaussianNB().fit(X, y))
    return Contest(lambda: lg.GaussianNB().fit(X, y), [peer])
"""

from benchmarks.harness.contest import TOLERANCES, Contest, Peer, Timed, race
from benchmarks.harness.processes import process, remote_peer

__all__ = ["TOLERANCES", "Contest", "Peer", "Timed", "process", "race", "remote_peer"]
