"""The stored fields that all fitted estimators share."""

_SHARED = "feature_names_in_ n_features_in_ encoder_ origin_ summary_ member_"
FITTED = f"{_SHARED} classes_"
FITTED_REGRESSOR = f"{_SHARED} target_ intervals_"
