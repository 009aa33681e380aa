"""Cluster-robust covariances, from each cluster's score: (data sets, parameters, clusters).

A fit bends towards each cluster, so its scores are too small, the more so the higher its leverage
H, its share of all the information. Bell and McCaffrey's CR2 multiplies each by (I − H)^(−1/2).
"""

from dataclasses import dataclass

import numpy as np

from hetbias.arrays import (
    CACHE,
    BoolArray,
    FloatArray,
    IntArray,
    batches_by_size,
    run_starts,
    slices,
)

_LIGHT = 0.01
"""Below this leverage I + H/2 serves: errors are good to 4e-5, and degrees of freedom to 2%."""
_ALONE = 1 - 1e-6
_MOST_CONTRASTS = 1_000
_MOST_CORRELATED = 200
_MOST_UNSEEN = 0.01
"""The share of a variance that may rest on what only one cluster informs, and so has no score."""


def plain_influence(covariance: FloatArray, scores: FloatArray) -> FloatArray:
    """How far each cluster moves each estimate. Their products sum to the usual sandwich.

    That has a factor of G / (G − 1) for G clusters.
    """
    clusters = scores.shape[-1]
    return covariance @ scores * np.sqrt(clusters / (clusters - 1))


@dataclass(frozen=True)
class _Leverages:
    """Some clusters' H, as eigenvalues (data sets, clusters, k) and eigenvectors (…, k, terms)."""

    clusters: IntArray
    values: FloatArray
    vectors: FloatArray

    def among(self, chosen: BoolArray) -> "_Leverages":
        kept = slice(None) if chosen[self.clusters].all() else chosen[self.clusters]
        return _Leverages(self.clusters[kept], self.values[:, kept], self.vectors[:, kept])

    @property
    def inflation(self) -> FloatArray:
        return (self.values < _ALONE) / np.sqrt(1 - self.values.clip(max=_ALONE))


class BellMcCaffrey:
    def __init__(
        self, covariance: FloatArray, scores: FloatArray, x: FloatArray, cluster: IntArray
    ) -> None:
        """`x` is (data sets, terms, cells), weighted so that x xᵀ is the information about β.

        The cells are in order of `cluster`.
        """
        self._starts = run_starts(cluster)
        # In these coordinates the clusters' information adds up to the identity.
        root = np.linalg.cholesky(x @ x.mT)
        self._whiten = np.linalg.inv(root)
        self._x = self._whiten @ x
        self._heavy = self._decompose()

        terms, count = x.shape[1], scores.shape[-1]
        plain = self._whiten @ scores[:, :terms]
        along = np.einsum("rpc,rpc->rc", self._x, plain.take(cluster, axis=-1))[:, None]
        raised = plain + self._by_cluster(self._x * along) / 2
        for heavy in self._heavy:
            own = plain[..., heavy.clusters].mT
            extra = (heavy.inflation - 1) * np.matvec(heavy.vectors, own)
            raised[..., heavy.clusters] = (own + np.vecmat(extra, heavy.vectors)).mT
        of_sigmas = scores[:, terms:] * np.sqrt(count / (count - 1))
        self.influence = covariance @ np.concatenate([root @ raised, of_sigmas], axis=1)
        self.covariance = self.influence @ self.influence.mT

    def df(self, contrasts: FloatArray) -> FloatArray:
        """(data sets, contrasts), for rows of working coefficients; 0 if nothing can be said.

        Each takes a pass over the cells. Of very many, as for the risk of every row, all get the
        least that an even sample has.
        """
        sampled = contrasts[:: -(-len(contrasts) // _MOST_CONTRASTS)]
        whitened = sampled @ self._whiten.mT
        whitened /= np.linalg.norm(whitened, axis=-1, keepdims=True) + 1e-300
        df = np.empty(whitened.shape[:2])
        for part in slices(len(sampled), max(5 * CACHE // self._x[:, 0].size, 1)):
            shares = self._by_cluster((whitened[:, part] @ self._x) ** 2)
            for i, share in enumerate(shares.swapaxes(0, 1), start=part.start):
                df[:, i] = self._df(whitened[:, i], share)
        if len(sampled) < len(contrasts):
            return df.min(axis=1, keepdims=True).repeat(len(contrasts), axis=1)
        return df

    def _df(self, contrast: FloatArray, share: FloatArray) -> FloatArray:
        """Satterthwaite's, for a sum of squares of the clusters' correlated influences.

        If the model is right, cluster j's has the variance cᵀHⱼc, which is its `share`. Two have
        the covariance −bⱼᵀbₖ, where bⱼ = Hⱼ(I − Hⱼ)^(−1/2)c. That is too small to count unless both
        are heavy, and among those with the largest shares.
        """
        squares, largest = (share**2).sum(axis=1), share.max(axis=0)
        least = np.sort(largest)[-_MOST_CORRELATED:][0]
        unseen, overlap = np.zeros(len(contrast)), np.zeros_like(self._whiten)
        for heavy in (each.among(largest >= least) for each in self._heavy):
            loading = np.matvec(heavy.vectors, contrast[:, None])
            unseen += (loading**2 * (heavy.values >= _ALONE)).sum(axis=(1, 2))
            b = np.vecmat(loading * heavy.values * heavy.inflation, heavy.vectors)
            overlap += b.mT @ b
            squares -= (np.vecdot(b, b) ** 2).sum(axis=1)
        squares += (overlap**2).sum(axis=(1, 2))
        return np.where(unseen > _MOST_UNSEEN, 0, 1 / squares.clip(1e-300, 1))

    def _decompose(self) -> list[_Leverages]:
        """The clusters that are not light, in batches of similar size."""
        leverage = self._by_cluster(np.einsum("rpc,rpc->rc", self._x, self._x)).max(axis=0)
        heavy, batches = np.flatnonzero(leverage > _LIGHT), []
        sizes = np.diff(self._starts, append=self._x.shape[-1])[heavy]
        work = self._x[..., 0].size * sizes.sum()
        for index in batches_by_size(sizes, work, CACHE) if len(heavy) else []:
            position, size = np.arange(sizes[index].max()), sizes[index, None]
            cells = self._starts[heavy[index], None] + np.minimum(position, size - 1)
            padded = np.moveaxis(self._x[..., cells] * (position < size), 1, -1)
            _, singular, vectors = np.linalg.svd(padded, full_matrices=False)
            batches.append(_Leverages(heavy[index], singular**2, vectors))
        return batches

    def _by_cluster(self, by_cell: FloatArray) -> FloatArray:
        return np.add.reduceat(by_cell, self._starts, axis=-1)
