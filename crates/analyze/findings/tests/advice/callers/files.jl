# @advice Collect the pieces in an IOBuffer
function writes(way)
    open("out", "w") do file
        out = way == 0 ? file : IOBuffer()
        for n in 1:40000
            println(out, n)
            way == 0 && flush(out)
        end
        way == 0 || write(file, take!(out))
    end
    filesize("out")
end

caller, way = getfield(Main, Symbol(ARGS[1])), parse(Int, ARGS[2])
caller(way) # The first call compiles it.
rm("out")
seconds = @elapsed result = caller(way)
print("""{"seconds": $seconds, "result": $result}""")
