// A constant-velocity Kalman filter for positions in the plane. It stands for a program of your own.
//
//   c++ -O2 -o filter filter.cpp
//   gating tune log.csv --run "./filter {config} {log} {out}" --template config.yaml.in
//       --param process_noise=1 --param gps_std=3 --out config.yaml
//
// The log has a header, and then rows of t,x,y.
#include <cstdio>
#include <fstream>
#include <iostream>
#include <map>
#include <string>

// One axis: position and velocity, and their covariance.
struct Axis {
  double x, v = 0, pxx, pxv = 0, pvv = 1e4;

  void predict(double dt, double q) {
    x += v * dt;
    pxx += dt * (2 * pxv + dt * pvv) + q * dt * dt * dt / 3;
    pxv += dt * pvv + q * dt * dt / 2;
    pvv += q * dt;
  }

  void update(double residual, double S) {
    const double kx = pxx / S, kv = pxv / S;
    x += kx * residual;
    v += kv * residual;
    pvv -= kv * pxv;
    pxv -= kx * pxv;
    pxx -= kx * pxx;
  }
};

// The numbers of a flat YAML file, by key.
std::map<std::string, double> read_config(const char* path) {
  std::map<std::string, double> values;
  std::ifstream file(path);
  char key[64];
  double value;
  for (std::string line; std::getline(file, line);)
    if (std::sscanf(line.c_str(), " %63[a-z_]: %lf", key, &value) == 2) values[key] = value;
  return values;
}

int main(int argc, char** argv) {
  if (argc != 4) return std::cerr << "usage: filter CONFIG.yaml LOG.csv OUT.csv\n", 2;
  const auto config = read_config(argv[1]);
  const double q = config.at("process_noise"), r = config.at("gps_std") * config.at("gps_std");
  std::ifstream log(argv[2]);
  std::ofstream out(argv[3]);
  out.precision(9);
  out << "t,residual_0,residual_1,S_0_0,S_0_1,S_1_1\n";

  Axis axes[2];
  double t, z[2], last = 0;
  bool started = false;
  for (std::string line; std::getline(log, line);) {
    if (std::sscanf(line.c_str(), "%lf,%lf,%lf", &t, &z[0], &z[1]) != 3) continue;
    double residual[2], S[2];
    for (int i = 0; i < 2; i++) {
      if (!started) {
        axes[i].x = z[i], axes[i].pxx = r;
        continue;
      }
      axes[i].predict(t - last, q);
      residual[i] = z[i] - axes[i].x, S[i] = axes[i].pxx + r;
      axes[i].update(residual[i], S[i]);
    }
    if (started) out << t << ',' << residual[0] << ',' << residual[1] << ',' << S[0] << ",0," << S[1] << '\n';
    started = true, last = t;
  }
}
