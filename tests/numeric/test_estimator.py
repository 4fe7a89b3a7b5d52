import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from numeric import LinearModel, fit
from tests.numeric.linear.cases import LOGISTIC, SQUARED, sample


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [LinearModel(), LinearModel(SQUARED, l2=0.01, l1=0.01)])
def test_the_estimator_passes_the_checks_of_scikit_learn(model):
    assert all(check["status"] != "failed" for check in check_estimator(model, on_fail=None))


def test_a_grid_search_chooses_by_the_loss():
    X, ys = sample("logistic")
    search = GridSearchCV(
        LinearModel(LOGISTIC), {"l2": [100, 0.01]}, scoring=LinearModel.negative_loss
    )
    np.testing.assert_allclose(
        search.fit(X, ys).best_estimator_.coef_, fit(LOGISTIC, X, ys, l2=0.01).coef
    )
