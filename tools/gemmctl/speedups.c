#include "speedups.h"

#include <math.h>

void add_speedup(speedups *all, double speedup)
{
    if (isfinite(speedup)) {
        all->least = all->count == 0 ? speedup : fmin(all->least, speedup);
        all->greatest = fmax(all->greatest, speedup);
        all->log_sum += log(speedup);
        all->count++;
    }
}

void end_sweep(const speedups *all, bool json, const char *baseline)
{
    double mean = all->count > 0 ? exp(all->log_sum / (double)all->count) : NAN;
    if (json) {
        json_t *tail = json_object();
        put_figure(tail, "geomean_speedup", mean);
        end_results(tail);
    } else if (all->count > 0) {
        print_line("speed-up over %s: geometric mean %.3fx (%zu %s, from %.3fx to %.3fx)", baseline,
                   mean, all->count, all->count == 1 ? "shape" : "shapes", all->least,
                   all->greatest);
    }
}
