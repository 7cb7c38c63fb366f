"""The paper's forest the plain way, with its plots. Arguments: PLACES SHARES OUT."""

import sys

import geopandas
import pandas
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.manifold import TSNE
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.preprocessing import scale


def points(path):
    rows = pandas.read_csv(path)
    shapes = geopandas.points_from_xy(rows.pop("lon"), rows.pop("lat"))
    return geopandas.GeoDataFrame(rows, geometry=shapes, crs=4326)


places, shares = points(sys.argv[1]), points(sys.argv[2])
crs = places.estimate_utm_crs()
places, shares = places.to_crs(crs), shares.to_crs(crs)
near = places[["geometry"]].sjoin(shares, predicate="dwithin", distance=200)
means = near.drop(columns=["geometry", "index_right"]).groupby(level=0).mean()
places = places.loc[means.index]
blocks = places.geometry.x // 1500 * 10_000 + places.geometry.y // 1500
places["score"] = cross_val_predict(
    RandomForestClassifier(500, n_jobs=-1, random_state=0),
    means,
    places["label"] == "high",
    groups=blocks,
    cv=GroupKFold(10),
    method="predict_proba",
)[:, 1]
for flat in (PCA(2), TSNE(random_state=0)):
    flat.fit_transform(scale(means.head(400)))
places.to_crs(4326).to_file(sys.argv[3])
