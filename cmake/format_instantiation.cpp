// The definition for the explicit instantiation declaration in standard_headers.hpp.
#include <format>

template std::__format::_Sink_iter<char> std::__format::__do_vformat_to<char, 1>(_Sink_iter<char>, string_view,
                                                                                 format_context&);
