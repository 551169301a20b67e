# Run by CPack: the .deb depends on the packages that the program links.

get_filename_component(folder ${CPACK_OUTCORE_PROGRAM} DIRECTORY)
set(folder ${folder}/depends)
file(WRITE ${folder}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O ${CPACK_OUTCORE_PROGRAM} WORKING_DIRECTORY ${folder}
  OUTPUT_VARIABLE line OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" CPACK_DEBIAN_PACKAGE_DEPENDS "${line}")
