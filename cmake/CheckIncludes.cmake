# Fails if one of FILES includes a project header whose path matches none of the patterns in VISIBLE.
list(JOIN VISIBLE "|" allowed)
foreach(file ${FILES})
    file(STRINGS "${file}" includes REGEX "^#include \"(app|core|ui)/")
    list(FILTER includes EXCLUDE REGEX "^#include \"(${allowed})\"")
    if(includes)
        message(SEND_ERROR "${file} has ${includes}, but ${LIBRARY} does not depend on that folder. "
            "Move the code, or add the dependency if it makes no cycle (core/README.md).")
    endif()
endforeach()
