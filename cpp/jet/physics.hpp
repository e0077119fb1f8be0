#pragma once

namespace jet {

/// For the jet, in units of the slit's width and bulk velocity. The slit is centred on y = 0.
struct Physics {
  double reynolds;
  double weissenberg;
  double viscosity_ratio;  // solvent over total
  double extensibility;    // L^2 of FENE-P, or infinity for Oldroyd-B
  double entrainment;      // inflow speed through the sides
  double outlet_speed;     // at which disturbances leave
  double pulse_amplitude;  // of a sideways sine wave in the slit, relative to the inflow
  double pulse_period;
  double wall_speed;  // along x, of the upper wall; the lower one moves the other way
};

}  // namespace jet
