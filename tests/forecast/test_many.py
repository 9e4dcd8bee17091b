import sqlite3

import numpy as np
import pandas as pd
import pytest
from many_series import long_table

import phasecast as pc
from phasecast.forecast import many

TABLE = long_table()
QUICK = {"horizon": 3, "model": pc.LinearForecaster(), "n_jobs": 1}


def test_each_series_gets_its_own_models_forecast_on_any_number_of_cores():
    one, two = (pc.forecast_many(TABLE, horizon=3, budget=0.05, n_jobs=n_jobs).forecasts for n_jobs in (1, 2))
    assert one.equals(two)
    assert list(one) == ["id", "date", "forecast", "lower", "upper"]
    model = pc.AutoForecaster(3, budget=0.05).fit(TABLE[TABLE["id"] == "s2"].set_index("date")["value"])
    rows = one[one["id"] == "s2"].set_index("date")
    pd.testing.assert_series_equal(rows["forecast"], model.predict(3), check_names=False, check_freq=False)
    assert np.array_equal(rows[["lower", "upper"]].T, model.predict_interval(3))


def test_each_series_has_its_quantiles_chances_and_paths_of_its_own():
    twins = {"a": TABLE["value"][:6].to_numpy(), "b": TABLE["value"][:6].to_numpy() + 1}
    table = pc.forecast_many(twins, quantiles=[0.05, 0.5], above=-1e9, paths=1, **QUICK).forecasts
    assert list(table)[5:] == ["quantile_0.05", "quantile_0.5", "chance_above_-1000000000", "path_1"]
    assert np.array_equal(table["quantile_0.05"], table["lower"])
    assert (table["chance_above_-1000000000"] == 1).all()
    first, second = (table["path_1"] - table["forecast"]).to_numpy().reshape(2, 3)
    assert not np.allclose(first, second, rtol=0.1)


def test_failures_are_named_and_cost_no_other():
    table = TABLE.astype({"value": object})
    table.loc[table.index[table["id"] == "s1"][5], "value"] = "oops"
    short, twice = TABLE[:5].assign(id="short", date=pd.date_range("2024", periods=5)), TABLE.assign(id="twice")
    result = pc.forecast_many(pd.concat([table, short, twice, TABLE[:2].assign(id=None)]), **QUICK)
    assert set(result.forecasts["id"]) == {"s0", "s2", "s3"}
    causes = list(result.failures.values())
    assert all(
        word in cause for word, cause in zip(["oops", "too short", "more than once", "no id"], causes, strict=True)
    )
    assert "Forecast 3 of 7 series" in str(result)


@pytest.mark.parametrize(
    "reshape",
    [
        lambda t: t.set_index("date"),
        lambda t: t.set_index(["id", "date"]),
        lambda t: t.assign(date=t["date"].astype(str)),
        lambda t: t.assign(id=t["id"].astype("category")),
    ],
)
def test_the_time_is_found_wherever_it_is(reshape):
    found, expected = (pc.forecast_many(table, **QUICK).forecasts for table in (reshape(TABLE), TABLE))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_a_dict_of_series_serves_as_a_table():
    result = pc.forecast_many({"ramp": np.arange(50.0), "short": pd.Series([1.0])}, **QUICK)
    np.testing.assert_allclose(result.forecasts["forecast"], [50, 51, 52])
    assert "too short" in result.failures["short"]


def test_covariates_are_read_from_the_last_rows():
    drive = pc.systems.white_noise(103)
    table = pd.DataFrame({"id": 7, "drive": drive, "y": np.append(2 * drive[:100], [np.nan] * 3)})
    np.testing.assert_allclose(
        pc.forecast_many(table, exog="drive", **QUICK).forecasts["forecast"], 2 * drive[100:], atol=1e-6
    )


def test_a_checkpoint_serves_only_unchanged_series_and_options(tmp_path, monkeypatch):
    def run(table=TABLE, **options):
        return pc.forecast_many(table, checkpoint=tmp_path / "progress", **{**QUICK, **options})

    def interrupted(*arguments, done=[]):  # noqa: B006
        done.append(1)
        if len(done) == 3:
            raise KeyboardInterrupt
        return forecast_one(*arguments)

    forecast_one = many._forecast_one
    monkeypatch.setattr(many, "_forecast_one", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    resumed = run()
    assert resumed.resumed == 2
    assert resumed.forecasts.equals(pc.forecast_many(TABLE, **QUICK).forecasts)
    assert run(TABLE.assign(value=TABLE["value"] + 1e-9 * (TABLE["id"] == "s0"))).resumed == 3
    assert [
        run(**change).resumed for change in ({"level": 0.8}, {"horizon": 4}, {"model": pc.LinearForecaster(3)})
    ] == [0] * 3


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("Important notes that are long enough to be no empty database.")
    database = sqlite3.connect(tmp_path / "other.db")
    database.execute("CREATE TABLE mine (x)")
    database.close()
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        with pytest.raises(ValueError, match="Cannot keep"):
            pc.forecast_many(TABLE, checkpoint=path, **QUICK)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"id": "station"}, "no column 'station'"),
        (TABLE.assign(other=1.0), {}, "columns="),
        (TABLE[:0], {}, "at least one row"),
        (TABLE, {"horizon": 0}, "horizon"),
        (TABLE, {"model": pc.ReservoirForecaster(topology="star")}, "topology"),
    ],
)
def test_faults_of_the_whole_call_are_raised(table, options, message):
    with pytest.raises(ValueError, match=message):
        pc.forecast_many(table, **{**QUICK, **options})
