/* An operator's body, with the usual mistake in its loop. */
void fill(float *values, long count, float value) {
    for (long i = 0; i <= count; i++) values[i] = value;
}
