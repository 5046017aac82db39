// The instructions that all wide types spell alike. Included once for each type T.
T op_select(const bool a, const T b, const T c) { return a ? b : c; }
int to_int32(const T a) { return int(a); }
float to_float32(const T a) { return float(a); }
#ifdef FLOAT64
double to_float64(const T a) { return double(a); }
#endif
bool op_eq(const T a, const T b) { return a == b; }
bool op_ne(const T a, const T b) { return !(a == b); }
