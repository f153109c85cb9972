"""Made-up numbers in the layouts that instruments write."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from sigedge import read, write

ROWS = 80
A, B = np.round(np.random.default_rng(1).normal(size=(2, ROWS)) * 20 + [[100], [-5]], 4)
NM = np.round(350 + 0.38 * np.arange(ROWS) - 3e-4 * np.arange(ROWS) ** 2, 2)
START = datetime(2024, 3, 25, 23, 59, 58)


def rows(form, x=None, comma=False, step_s=0.1):
    x = np.arange(ROWS) * step_s if x is None else x
    lines = (
        form.format(i=i, x=x[i], a=A[i], b=B[i], t=START + timedelta(seconds=i * step_s), k=1e7 / (x[i] or 1))
        for i in range(ROWS)
    )
    text = "".join(f"{line}\n" for line in lines)
    return text.replace(".", ",") if comma else text


def beside(settings, table):
    lines = table.splitlines()
    return "".join(f"{settings[i] if i < len(settings) else ',,'},{line}\n" for i, line in enumerate(lines))


DOWN = 800.0 - np.arange(ROWS)
SHIFT = np.round(3200 - 1.1 * np.arange(ROWS) - 2e-3 * np.arange(ROWS) ** 2, 4)
SPECTRA = {
    "ocean": (
        "Data File\nIntegration Time (usec): 2000\n>>>>>Begin Spectral Data<<<<<\n"
        + rows("{x}\t{a}", NM, comma=True)
        + ">>>>>End Spectral Data<<<<<\n",
        NM,
        "nm",
    ),
    "avantes": (
        "\nAverage: 2\0\0\nWave   ;Sample   ;Dark\n[nm]   ;[counts] ;[counts]\n\n"
        + rows(" {x};  {a};  {b}", NM),
        NM,
        "nm",
    ),
    "thorlabs": (
        "#Thorlabs FTS\n[SpectrumHeader]\n#Date;20240101\n#Time;10223300\n"
        "#XAxisUnit;nm_air\n#YAxisUnit;intensity\n"
        "[Data]\n" + rows("{x:.9e};{a:.9e}", NM) + "[EndOfFile]\n",
        NM,
        "nm",
    ),
    "shimadzu": ('"File_1 - RawData"\n"Wavelength nm.","Abs."\n' + rows("{x:.2f},{a}", DOWN), DOWN, "nm"),
    "shimadzu infrared": (
        "##TITLE=none\n##DATA TYPE=INFRARED SPECTRUM\n##XUNITS=1/CM\n##YUNITS=%T\n" + rows("{x}\t{a}", SHIFT),
        SHIFT,
        "cm-1",
    ),
    "cary": (
        "Baseline 100%T,,Sample 1,,\nWavelength (nm),Abs,Wavelength (nm),Abs,\n"
        + rows("{x},{b},{x},{a},", DOWN)
        + "\nSample 1,\nCollection Time: 1/2/2024 10:00:00 AM\nStart (nm)   800.0\nAve Time (sec),0.1\n",
        DOWN,
        "nm",
    ),
    "jasco": (
        "TITLE\t\nXUNITS\tNANOMETERS\nYUNITS\tABSORBANCE\nFIRSTX\t  800.0000\nNPOINTS\t  80\nXYDATA\n"
        + rows("{x:.4f}\t{a}", DOWN)
        + "\n##### Extended Information\n[Comments]\nBand width\t2.0 nm\nCycles\t1\n",
        DOWN,
        "nm",
    ),
    "perkin elmer": (
        "PE UV  SUBTECH  SPECTRUM  ASCII  PEDS  1.60\n   -1\nSample.SP\n24/03/25\n10:00:00.00\n"
        "0\n0\n2.0\n#HDR\n-1\n"
        "#GR\nnm\nA\n1.0\n0.0\n800.0\n-1.0\n80\n#DATA\n" + rows("{x:.6f}\t{a}", DOWN),
        DOWN,
        "nm",
    ),
    "renishaw": ("#Wave\t\t#Intensity\n" + rows("{x}\t{a}", SHIFT), SHIFT, ""),
    "horiba": (
        "#Acq. time (s)=\t1\n#AxisUnit[1]=1/cm\n#Date=\t01.02.2024\n" + rows("{x}\t{a}", SHIFT),
        SHIFT,
        "cm-1",
    ),
    "wasatch": (
        "Model,WP-785\nIntegration Time,100\n\nPixel,Wavelength,Wavenumber,Processed\n"
        + "".join(f"{i},{800 + i / 8},{SHIFT[::-1][i]},{A[i]}\n" for i in range(ROWS)),
        SHIFT[::-1],
        "cm-1",
    ),
    "absolute wavenumbers": (
        "Pixel;Wavelength;Wavenumber;Raman Shift;Dark;Raw data #1;\n"
        + rows("{i};{x};{k:.2f};  ;{b};{a};", NM, True),
        NM,
        "nm",
    ),
    "stellarnet": (
        '"File: a.SSM"\n" SpectraWiz Time:100ms Avg:1"\n' + rows(" {x:.2f}  {a:.6E}", NM),
        NM,
        "nm",
    ),
    "bare and descending": (rows("{x},{a}", SHIFT), SHIFT, ""),
    "bare and even": (rows("{x} {a}", DOWN[::-1]), DOWN[::-1], ""),
    "bare behind a grating": (rows("{x}\t{a}", NM - 360), NM - 360, ""),
    "units only": ("nm, %T\n" + rows("{x}, {a}", DOWN), DOWN, "nm"),
    "numbered samples": ("Wavelength,1,2\n" + rows("{x},{a},{b}", NM), NM, "nm"),
    "one spectrum a row": (
        "".join(
            f"{name}," + ",".join(map(str, one)) + "\n" for name, one in (("id", NM), ("s1", A), ("s2", B))
        ),
        NM,
        "",
    ),
    "one stamped spectrum a row": (
        "Spectrometer: X\n>>>>>Begin Spectral Data<<<<<\n"
        + "".join(
            f"{stamp}\t" + "\t".join(map(str, one)) + "\n"
            for stamp, one in (("\t", NM), ("10:00:00.1\t1700000000100", A), ("10:00:00.2\t1700000000200", B))
        ),
        NM,
        "nm",
    ),
}

TEK = [
    "Record Length,80,",
    "Sample Interval,1e-1,",
    ",,",
    "Origin,CH1,",
    "Vertical Units,V,",
    "Horizontal Units,s,",
]
SERIES = {
    "phyphox": '"Time (s)";"B x (µT)";"B y (µT)"\n' + rows("{x:.9E};{a:.9E};{b:.9E}", comma=True),
    "physics toolbox": "time,Bx,By,\n"
    + "".join(f"{one[:12]}{one[15:]}\n" for one in rows("{t:%H:%M:%S:%f},{a},{b},").split()),
    "physics toolbox, decimal commas": "time, Bx, By\n"
    + rows("{x:.3f}| {a}| {b}", comma=True).replace("|", ","),
    "sensor logger": "time,seconds_elapsed,z,y\n"
    + "".join(f"{1711411198000000123 + i * 10**8},{i / 10},{A[i]},{B[i]}\n" for i in range(ROWS)),
    "androsensor": "sep=;\nFIELD X (μT);FIELD Y (μT);Time since start in ms ;YYYY-MO-DD HH-MI-SS_SSS\n"
    + "".join(
        f"{A[i]};{B[i]};{i * 100};{START + timedelta(seconds=i / 10):%Y-%m-%d %H:%M:%S}:{i % 10}00\n"
        for i in range(ROWS)
    ),
    "arduino": "millis,x,y\n" + rows("{x:.0f},{a},{b}", 1234 + 100 * np.arange(ROWS)),
    "arduino monitor": rows("{t:%H:%M:%S.%f} -> X: {a} Y: {b}"),
    "tektronix beside": beside(TEK, rows("{x:.3f},{a},")),
    "tektronix, two channels beside": "".join(
        f"{left}{right}\n"
        for left, right in zip(
            beside(TEK, rows("{x:.3f},{a},")).splitlines(),
            beside(TEK, rows("{x:.3f},{b},")).splitlines(),
            strict=True,
        )
    ),
    "tektronix above": "Model,MSO2024\nSample Interval,0.1,\nRecord Length,80,\n,,\nLabel,,\nTIME,CH1,CH2\n"
    + rows("{x:.4e},{a},{b}"),
    "keysight": "x-axis,1,2\nsecond,Volt,Volt\n" + rows("{x:+.6E},{a:+.6E},{b:+.6E}"),
    "lecroy": "LECROYWR,1,Waveform\nSegments,1,SegmentSize,80\nSegment,TrigTime,TimeSinceSegment1\n"
    "#1,01-Jan-2024 10:00:00,0\nTime,Ampl\n" + rows("{x:.4e},{a}"),
    "siglent": "Record Length,Analog:80\nSample Interval,CH1:0.1\nSource,CH1\nSecond,Value\n"
    + rows("{x:.5f},{a}"),
    "siglent beside": beside(
        ["Record Length,80,", "Sample Interval,0.1,", "Vertical Unit,CH1:V,", "Vertical Scale,CH1:0.5,"],
        "Origin,CH1\nSecond,Volt\n" + rows("{x:.5f},{a}"),
    ),
    "rigol with an index": "X,CH1,Start,Increment,\nSequence,Volt,-3.0e+00,1.0e-01\n" + rows("{i},{a},"),
    "rigol with an increment": "CH1V,CH2V,t0 = -5.0e-01, tInc = 1.0e-01,\n" + rows("{a},{b},,"),
    "rigol with no time heading": ",CH 1 (V),CH 2 (V)\n" + rows("{x:.4e},{a},{b}", np.arange(ROWS) / 10 - 4),
    "rohde & schwarz": "in s,C1 in V\n" + rows("{x:.4E},{a}"),
    "owon": "Channel  :,CH1\nFrequency:,1.000kHz\nTime interval :,100.00000mS\n\nindex,CH1_Voltage(mV)\n"
    + rows("{i},{a}"),
    "gw instek": "Memory Length,80,\nSource,CH1,\nSampling Period,1.0e-01,\nWaveform Data,\n" + rows("{a},"),
    "picoscope": "Time\tChannel A\n(ms)\t(V)\n\n" + rows("{x:.4f}\t{a}", 100.0 * np.arange(ROWS), True),
    "digilent": "#Digilent WaveForms\n#Sample rate: 10Hz\n\nTime (s),Channel 1 (V)\n" + rows("{x},{a}"),
    "labview": "LabVIEW Measurement\t\nSamples\t80\t80\t\n"
    "X0\t0.0E+0\t0.0E+0\t\nDelta_X\t0.100000\t0.100000\t\n"
    "***End_of_Header***\t\t\t\nX_Value\tVoltage\tVoltage_0\tComment\n" + rows("\t{a}\t{b}"),
    "campbell": '"TOA5","site","CR1000","1","OS","prog","2","table"\n"TIMESTAMP","RECORD","Bx","By"\n'
    '"TS","RN","nT","nT"\n"","","Smp","Smp"\n' + rows('"{t}",{i},{a},{b}'),
    "lemi": rows("{t:%Y %m %d %H %M %S.%f} {a} {b} 3404.83 N 12 0"),
    "named parts": "year month day hour minute second H Z\n" + rows("{t:%Y %m %d %H %M %S.%f} {a} {b}"),
    "aligned": "# Time (s)   Field x (nT)   Field y (nT)\n" + rows("  {x:8.3f}   {a:12.4f}   {b:12.4f}"),
    "one heading for date and time": "time H Z\n" + rows("{t:%Y-%m-%d %H:%M:%S.%f} {a} {b}"),
    "american": "Date,Time,X,Y\n" + rows("{t:%m/%d/%Y},{t:%I:%M:%S.%f %p},{a},{b}"),
    "pandas": ",time_s,x,y\n" + rows("{i},{x},{a},{b}"),
    "r": '"t" "x" "y"\n' + "".join(f'"{i + 1}" {i / 10} {A[i]} {B[i]}\n' for i in range(ROWS)),
    "bare": rows("{x:.18e} {a:.18e} {b:.18e}"),
    "bare with unix time": rows("{x:.1f},{a},{b}", 1.7e9 + np.arange(ROWS) / 10),
    "rate in a comment": "# sample rate: 10 Hz\nx,y\n" + rows("{a},{b}"),
}


def holds(recording, row):
    return any(np.allclose(one, row, rtol=1e-12) for one in recording.values if len(one) == len(row))


@pytest.mark.parametrize("layout", SPECTRA)
def test_spectrometer(read_text, layout):
    text, axis, unit = SPECTRA[layout]
    recording = read_text(text)
    assert (recording.kind, recording.axis_unit) == ("spectrum", unit)
    np.testing.assert_allclose(recording.axis, axis, rtol=1e-12)
    assert holds(recording, A)
    assert len(recording.values) == 1 + holds(recording, B)


@pytest.mark.parametrize("layout", SERIES)
def test_logger_or_oscilloscope(read_text, layout):
    recording = read_text(SERIES[layout])
    assert (recording.kind, recording.rate_hz) == ("time", 10)
    assert holds(recording, A)
    assert len(recording.values) == 1 + holds(recording, B) or layout == "lemi"


@pytest.mark.parametrize("layout", [*SPECTRA, *SERIES])
def test_result_as_csv_reads_back_the_same(read_text, tmp_path, layout):
    recording = read_text(SERIES.get(layout) or SPECTRA[layout][0])
    write(tmp_path / "out.csv", recording)
    again = read(tmp_path / "out.csv")
    np.testing.assert_allclose(again.values, recording.values, rtol=1e-15)
    for field in ("kind", "rate_hz", "axis_unit", "names", "units", "start"):
        assert getattr(again, field) == getattr(recording, field)
