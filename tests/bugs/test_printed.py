from tfrepro.bugs.printed import Printed


def test_the_first_lines_that_differ_skip_noise_and_the_release():
    one = Printed.of("TensorFlow 2.1.0\n<object at 0x7f01>\nloss 0.5\nend", "2.1.0")
    other = Printed.of("TensorFlow 2.2.0\n<object at 0x7f99>\n\nloss 0.7\nend", "2.2.0")
    assert one.first_lines_unlike(other) == ("loss 0.5", "loss 0.7")


def test_a_missing_line_and_an_ending_are_differences():
    short, long = Printed.of("a", "2.1.0"), Printed.of("a", "2.1.0", "SIGSEGV")
    assert short.first_lines_unlike(long) == ("(nothing)", "[fails with SIGSEGV]")


def test_a_long_line_is_cut_around_its_difference():
    one, other = (Printed.of(f"{'word ' * 999}{end}", "2.1.0") for end in ("yes", "no"))
    left, right = one.first_lines_unlike(other)
    assert (left[-3:], right[-2:], len(left) < 500) == ("yes", "no", True)
